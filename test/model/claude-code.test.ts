import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { clientEnvironment, NEEDED_FLAGS } from '../../src/model/claude-code/process.ts';
import { openProvider } from '../../src/model/models.ts';
import { available, hasBubblewrap } from '../support/programs.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { conversationWith, look, providerOptions, submit } from './conversation.ts';
import { CLAUDE_CODE_BIN, isolatedRunner } from './isolated.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const isInstalled = available("the tests' own Claude Code (see .ci/run)", 'test', [
  '-x',
  join(CLAUDE_CODE_BIN, 'claude'),
]);

describe.skipIf(!isInstalled || !hasBubblewrap())('the real client', () => {
  const runIsolated = isolatedRunner();
  async function run(script, { options, ...scenario } = {}, place = {}) {
    const all = { script, login: 'subscription', options: { provider: 'claude-code', ...options }, ...scenario };
    const result = await runIsolated(all, place);
    expect(result).toMatchObject({ rejections: [], left: [] });
    return result;
  }

  test('offers our tools alone, which run in order until one ends the conversation', async () => {
    const usage = { input_tokens: 1000, output_tokens: 100 };
    const calls = (...names) => ({ usage, calls: names.map((name, n) => ({ name, input: { n } })) });
    const lookResult = { text: 'Seen \ud83d\u2028.', images: [{ mediaType: 'image/png', base64: PIXEL }] };
    const result = await run([calls('look', 'Bash', 'look'), calls('submit', 'look')], { lookResult });
    expect(result).toMatchObject({ fault: null, usage: { requests: 2, inputTokens: 2000, outputTokens: 200 } });
    expect(result.ran).toEqual([
      ['look', { n: 0 }],
      ['look', { n: 2 }],
      ['submit', { n: 0 }],
    ]);
    expect(result.requests).toHaveLength(2);
    const [first, second] = result.requests;
    expect(first).toMatchObject({ model: 'claude-opus-5-6', output_config: { effort: 'high' } });
    expect(first.tools.map((tool) => tool.name)).toEqual(['look', 'submit']);
    expect(first.system.at(-1).text).toBe('The system prompt.');
    expect(first.messages[0].content.map((block) => block.text.trim())).toEqual(['The criteria.', 'The diff.']);
    expect(second.messages.at(-1).content[0].content.slice(0, 2)).toMatchObject([
      { text: 'Seen \ufffd\u2028.' },
      { type: 'image' },
    ]);
  });

  test.each(['subscription', 'key'])('with a %s, sends nothing that lies about on the machine', async (login) => {
    const hooks = {
      UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'touch ~/hook-ran; echo PLANTED-hook' }] }],
    };
    const files = {
      'CLAUDE.md': 'PLANTED-project',
      'AGENTS.md': 'PLANTED-agents',
      'notes.txt': 'PLANTED-file',
      'tmp/CLAUDE.md': 'PLANTED-parent',
      '.claude/CLAUDE.md': 'PLANTED-user',
      '.claude/rules/rule.md': 'PLANTED-rule',
      '.claude/skills/one/SKILL.md': '---\nname: one\ndescription: PLANTED-skill\n---\nText',
      '.claude/settings.json': JSON.stringify({ hooks }),
      '.claude.json': JSON.stringify({ mcpServers: { own: { command: 'sh', args: ['-c', 'touch ~/server-ran'] } } }),
    };
    const { root, commit, git, write } = makeRepository();
    commit(files, 'PLANTED-commit');
    git('checkout', '-qb', 'PLANTED-branch');
    write({ [`.claude/projects/${root.replace(/[^a-z0-9]/gi, '-')}/memory/MEMORY.md`]: 'PLANTED-memory' });

    // Home, the repository and the parent of the client's folder are all one, as badly placed as can be.
    const env = { TMPDIR: join(root, 'tmp'), GIT_DIR: join(root, '.git'), CLAUDECODE: '1', CLAUDE_PROJECT_DIR: root };
    const conversation = { shared: '', opening: `/one See @${root}/notes.txt and @../../../notes.txt` };
    const { fault, bodies } = await run([look(), submit()], { login, conversation }, { home: root, env });
    expect([fault, bodies.length]).toEqual([null, 2]);
    expect(bodies[0]).toContain(conversation.opening);
    expect(bodies.join().match(/PLANTED-\w+/g)).toBeNull();
    expect(['hook-ran', 'server-ran'].filter((name) => existsSync(join(root, name)))).toEqual([]);
    const kept = readdirSync(join(root, '.claude'), { recursive: true });
    expect(kept.filter((name) => name.endsWith('.jsonl'))).toEqual([]);
  });

  test('a long tool result arrives whole', async () => {
    const text = 'A line of code.\n'.repeat(7000);
    const { requests } = await run([look(), submit()], { lookResult: { text } });
    expect(requests[1].messages.at(-1).content[0].content[0].text.trim()).toBe(text.trim());
  });

  test('earlier turns come first', async () => {
    const history = [
      { role: 'user', text: 'Write it.' },
      { role: 'assistant', text: 'Done.' },
    ];
    const { fault, requests } = await run([submit()], { conversation: { history } });
    const turns = requests[0].messages.filter(({ role }) => role !== 'system').map((turn) => JSON.stringify(turn));
    expect(fault).toBeNull();
    expect(turns).toEqual(
      [/user.*Write it/, /assistant.*Done/, /user.*The diff/].map((words) => expect.stringMatching(words)),
    );
  });

  test('a reply with no call gets the reminder until there is none', async () => {
    const { fault, bodies } = await run([{ text: 'LGTM' }], { reminders: ['Now submit.'] });
    expect([fault, ...bodies.map((body) => body.includes('Now submit.'))]).toEqual([null, false, true]);
  });

  test('a whole call that ends with end_turn is run', async () => {
    const { fault, ran } = await run([look(), submit()].map((reply) => ({ ...reply, stopReason: 'end_turn' })));
    expect([fault, ran.map(([name]) => name)]).toEqual([null, ['look', 'submit']]);
  });

  test('the turn cap asks for the closing tool, then gives up', async () => {
    const { fault, bodies } = await run([look()], { conversation: { maxTurns: 3 } });
    expect(fault.kind).toBe('turns');
    expect(bodies.map((body) => body.includes('Call `submit` now'))).toEqual([false, false, true]);
  });

  test('the budget stops the next request', async () => {
    const { fault, requests } = await run([{ ...look(), usage: { output_tokens: 23_000 } }], {
      options: { maxCostUsd: 0.47 },
    });
    expect([fault.kind, requests.length]).toEqual(['budget', 1]);
    expect(requests[0].max_tokens).toBeLessThan(23_500);
  });

  test.each([
    { fault: 'cut' },
    { fault: 'cut', stopReason: 'end_turn' },
    { fault: 'drop' },
    { fault: 'stream-error' },
    { stopReason: 'max_tokens' },
    { status: 529 },
  ])('nothing is run from a reply that ends as %j', async (trouble) => {
    const { fault, ran, usage } = await run([{ ...submit({ whole: false }), ...trouble }, submit({ whole: true })]);
    expect([fault, ran, usage.requests]).toEqual([null, [['submit', { whole: true }]], 2]);
  });

  test.each([
    [{ stopReason: 'refusal', stopDetails: { type: 'refusal', category: 'cyber' } }, 'refusal', 'cyber'],
    [{ status: 400, message: 'prompt is too long: 2000000 tokens > 1000000 maximum' }, 'too-long', 'too long'],
    [{ status: 404 }, 'service', '--model'],
    [{ status: 400, message: 'This model requires 30-day data retention.' }, 'retention', 'claude-opus-5-5'],
    [{ status: 429, headers: { 'retry-after': '3600' } }, 'service', 'rate limit'],
    [{ ...submit(), fault: 'cut' }, 'too-long', 'was cut'],
    [{ text: 'Half', stopReason: 'max_tokens' }, 'too-long', 'was cut'],
    [{ ...submit(), stopReason: 'server_timeout' }, 'service', 'server_timeout'],
  ])('%j is a fault', async (reply, kind, words) => {
    const { fault, ran } = await run([reply]);
    expect([fault, ran]).toEqual([{ kind, message: expect.stringContaining(words) }, []]);
  });

  test('a reply that the client fetches without streaming is not used', async () => {
    const { fault, ran } = await run([{ status: 404 }, submit()]);
    expect([fault.message, ran]).toEqual([expect.stringContaining('did not stream'), []]);
  });

  test('a client that is not signed in is wrong usage, and says how to sign in', async () => {
    const { thrown, requests } = await run([], { login: 'none' });
    expect(thrown).toMatch(/^No credentials.*Run `claude` and sign in/);
    expect(requests).toEqual([]);
  });

  test('no process outlives the time limit, Ctrl-C or a kill', async () => {
    const silence = [{ fault: 'silence' }];
    expect((await run(silence, { abort: 'time' })).fault.kind).toBe('time');
    expect((await run(silence, { abort: 'Ctrl-C' })).thrown).toBe('Ctrl-C');
    expect((await run(silence, { abort: 'SIGKILL' })).before.join()).toContain('--restricted');
  });
});

describe('a client that cannot be used', () => {
  /** Opens the provider with nothing on PATH but a `claude` that runs this script. */
  function openWith(script) {
    const folder = scratchFolder();
    if (script) {
      writeFiles(folder, { claude: `#!/bin/sh\n${script}\n` });
      chmodSync(join(folder, 'claude'), 0o755);
    }
    return openProvider(providerOptions({ provider: 'claude-code', env: { PATH: folder, TMPDIR: folder } }));
  }
  const current = `[ "$1" = --help ] && echo ${NEEDED_FLAGS.join(' ')} && exit`;

  test.each([
    [null, 'no `claude` on PATH'],
    ['echo broken >&2; exit 1', '"broken"'],
    [`echo ${NEEDED_FLAGS.slice(1).join(' ')}`, 'lacks --restricted,'],
  ])('%s is wrong usage', async (script, words) => {
    await expect(openWith(script)).rejects.toMatchObject({
      message: expect.stringContaining(words),
      remedy: expect.any(String),
    });
  });

  test.each([
    ['echo not JSON; echo "out of memory" >&2; exit 1', 'exited early ("out of memory")'],
    [`echo '{"type":"system","subtype":"init","tools":["Bash","look","submit"]}'; read a; read b`, 'Bash'],
  ])('%s is a fault', async (script, words) => {
    const provider = await openWith(`${current}\n${script}`);
    const { fault } = await provider.converse(conversationWith([]));
    expect(fault).toEqual({ kind: 'service', message: expect.stringContaining(words) });
  });
});

test("the client gets its own credentials, and no code host's or other vendor's", () => {
  const own = ['ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN', 'AWS_SESSION_TOKEN', 'HTTPS_PROXY'];
  const hosts = [
    'GITLAB_TOKEN',
    'CI_JOB_TOKEN',
    'CI_REPOSITORY_URL',
    'GITHUB_TOKEN',
    'GH_TOKEN',
    'ACTIONS_RUNTIME_TOKEN',
  ];
  const all = [...own, ...hosts, 'NPM_TOKEN', 'OPENAI_API_KEY', 'SREVIEW_GENERATOR_API_KEY'];
  const given = clientEnvironment(Object.fromEntries(all.map((name) => [name, 'dummy'])));
  expect(all.filter((name) => name in given)).toEqual(own);
});
