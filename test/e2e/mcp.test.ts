import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import fc from 'fast-check';
import { stringify as toToml } from 'smol-toml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findMcpListings, launchIn } from '../../src/app/doctor/mcp-clients.ts';
import { textOf } from '../../src/core/paths.ts';
import { shellQuote } from '../../src/core/text.ts';
import { DISMISSALS_FILE } from '../../src/rules/dismissals.ts';
import { fakeModel, SREVIEW, sreview } from '../support/cli.ts';
import { available, hasBubblewrap } from '../support/programs.ts';
import { publishedShop } from '../support/pushing.ts';
import { approve, findings, openingOf } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, BUGGY_LINE, CART_TEST, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const config = (settings) => ({ 'sreview.json': JSON.stringify(settings) });
const judge =
  (claim = { ...EMPTY_CART, repro: null }) =>
  (request) =>
    openingOf(request).includes(BUGGY_LINE) ? findings(claim)(request) : approve(request);

/** The official client, which checks each result against the tool's schema. Anything else on stdout fails the test. */
async function connect(cwd, { model, env = {}, args = [] } = {}) {
  const client = new Client({ name: 'test', version: '1' });
  const errors = [];
  client.onerror = (error) => errors.push(error.message);
  const server = { command: process.execPath, args: [SREVIEW, 'mcp', ...args], cwd, stderr: 'ignore' };
  await client.connect(new StdioClientTransport({ ...server, env: { ...process.env, ...model?.env, ...env } }));
  onTestFinished(async () => {
    await client.close();
    expect(errors.filter((message) => !message.includes('unknown token'))).toEqual([]);
  });
  const { tools } = await client.listTools();
  const call = async (name, input = {}, options = {}) => {
    const { isError, content, structuredContent } = await client.callTool(
      { name, arguments: input },
      undefined,
      options,
    );
    if (isError) return { error: content[0].text };
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  };
  return { tools, call, review: (input, options) => call('review', input, options) };
}

test.skipIf(!hasBubblewrap())('an agent gets a proven finding, applies its verified fix, and passes', async () => {
  const { root, write } = shop(config({ checks: { test: TEST } }));
  const fix = [{ path: 'src/cart.js', old: 'sum + line)', new: 'sum + line, 0)' }];
  const model = await fakeModel(judge({ ...EMPTY_CART, fix }));
  // The SDK then logs each request with console.debug.
  const { tools, call, review } = await connect(root, { model, env: { ANTHROPIC_LOG: 'debug' } });
  expect(tools.map(({ name }) => name)).toEqual(['review', 'show']);
  expect(await review()).toMatchObject({ verdict: 'unchanged' });

  write({ 'src/cart.js': BUGGY });
  const steps = [];
  const blocked = await review({}, { onprogress: (step) => steps.push(step) });
  expect(blocked).toMatchObject({ verdict: 'blocked', checks: [{ name: 'test', status: 'passed' }] });
  const [finding] = blocked.findings;
  const { path, content, command } = EMPTY_CART.repro;
  expect(finding).toMatchObject({ proof: 'regression', repro: { command, files: [{ path, content }] } });
  expect(finding.fix.status).toBe('verified');
  expect(steps.length).toBeGreaterThan(2);
  expect(steps.map(({ progress }) => progress)).toEqual(steps.map((_, index) => index + 1));
  expect(await call('show')).toEqual(blocked);
  expect((await call('show', { id: finding.id })).findings).toEqual([finding]);

  execFileSync('git', ['apply'], { cwd: root, input: finding.fix.patch });
  expect(await review()).toMatchObject({ verdict: 'pass', fixed: [{ id: finding.id }] });
});

test('an agent cannot explain, set anything, or name another project', async () => {
  const { root } = editedShop();
  const model = await fakeModel(judge());
  const { call, review } = await connect(root, { model, env: { SREVIEW_REQUIREMENTS_FROM: 'commits' } });
  for (const key of ['explanation', 'focus', 'paths', 'base', 'dismiss', 'settings'])
    expect((await review({ [key]: 'x' })).error).toContain('takes only these arguments');
  expect((await review({ cwd: editedShop().root })).error).toContain('is not part of');
  expect((await review({ cwd: 'absent' })).error).toContain('not a folder in a git repository');
  expect((await call('show')).error).toContain('There is no review');
  expect((await call('show', { id: '../x' })).error).toContain('no review or finding');
  await expect(call('dismiss')).rejects.toThrow(/review, show/);
  expect(model.requests).toEqual([]);
});

test('commits are part of the work, their messages are not sent, and it begins anew once a pass is committed', async () => {
  const { root, commit, write } = shop();
  const model = await fakeModel(judge());
  const { review } = await connect(root, { model, env: { SREVIEW_REQUIREMENTS_FROM: 'commits' } });
  commit({ 'src/cart.js': BUGGY }, 'PRIVATE: it is meant to throw');
  expect((await review()).verdict).toBe('blocked');
  write({ 'src/cart.js': FIXED });
  expect((await review()).verdict).toBe('pass');
  commit();
  expect((await review()).verdict).toBe('unchanged');
  expect(model.bodies.join()).not.toContain('PRIVATE');
});

test("a new server still reviews a branch's unpushed commits", async () => {
  const { root, git, commit, write } = shop();
  git('switch', '-qc', 'work');
  commit({ 'src/cart.js': BUGGY });
  const { review } = await connect(root, { model: await fakeModel(judge()) });
  write({ 'other.js': 'export const other = 1;\n' });
  expect(await review()).toMatchObject({ verdict: 'blocked', findings: [{ path: 'src/cart.js' }] });
});

test.skipIf(!hasBubblewrap())(
  'a new server takes up a proven bug on the default branch, until it is fixed',
  async () => {
    const { root, git, commit, write } = shop();
    const model = await fakeModel(judge(EMPTY_CART));
    const reviewByNewServer = async () => (await (await connect(root, { model })).review()).verdict;
    const { review } = await connect(root, { model });
    commit({ 'src/cart.js': BUGGY });
    expect((await review()).verdict).toBe('blocked');
    git('switch', '-qc', 'side', 'HEAD~');
    expect(await reviewByNewServer()).toBe('unchanged');
    git('switch', '-q', 'main');
    write({ 'other.js': 'export const other = 1;\n' });
    expect(await reviewByNewServer()).toBe('blocked');
    commit({ 'src/cart.js': FIXED });
    expect([await reviewByNewServer(), await reviewByNewServer()]).toEqual(['pass', 'unchanged']);
  },
);

test.skipIf(!hasBubblewrap())('a new server goes by rules that were pushed after a proven bug', async () => {
  const { root, git, write } = publishedShop();
  const model = await fakeModel(judge(EMPTY_CART));
  const reviewByNewServer = async () => (await (await connect(root, { model })).review()).verdict;
  write({ 'src/cart.js': BUGGY });
  expect(await reviewByNewServer()).toBe('blocked');
  write(config({ failOn: 'never' }));
  git('add', 'sreview.json');
  git('commit', '-qm', 'Loosen');
  git('push', '-q', 'origin', 'main');
  expect(await reviewByNewServer()).toBe('pass');
});

test.skipIf(!hasBubblewrap())('a proven bug still blocks once it is pushed, and on a new branch', async () => {
  const { root, git, write, commit } = publishedShop();
  const model = await fakeModel(judge(EMPTY_CART));
  const reviewByNewServer = async () => (await (await connect(root, { model })).review()).verdict;
  write({ 'src/cart.js': BUGGY });
  expect(await reviewByNewServer()).toBe('blocked');
  commit();
  git('push', '-q', 'origin', 'main');
  expect(await reviewByNewServer()).toBe('blocked');
  git('switch', '-qc', 'fix');
  expect(await reviewByNewServer()).toBe('blocked');
});

test("doctor notices that Codex would hide the user's own config", async () => {
  const HOME = scratchFolder();
  const sreviewEntry = { command: SREVIEW, args: ['mcp'], env_vars: ['ANTHROPIC_API_KEY'], tool_timeout_sec: 600 };
  writeFiles(HOME, {
    '.codex/config.toml': toToml({ mcp_servers: { sreview: sreviewEntry } }),
    'xdg/sreview/config.json': '{}',
  });
  const env = { HOME, ANTHROPIC_API_KEY: 'dummy-key', XDG_CONFIG_HOME: join(HOME, 'xdg') };
  const { json } = await sreview(['doctor', '--no-model', '--no-exec', '--format', 'json'], { cwd: HOME, env });
  expect(json.find(({ name }) => name === 'mcp').detail).toContain('not pass on XDG_CONFIG_HOME');
});

test('a looser rule does not govern, even after it has been committed and passed', async () => {
  const { root, commit, write } = shop(config({}));
  const { review } = await connect(root, { model: await fakeModel(judge()) });
  commit(config({ failOn: 'never' }));
  const passed = await review();
  expect(passed).toMatchObject({ verdict: 'pass', next: expect.stringContaining('Tell the user') });
  expect(passed.notes[0]).toContain('The change edits sreview.json');
  write({ 'src/cart.js': BUGGY });
  expect((await review()).verdict).toBe('blocked');
});

test.each([
  [DISMISSALS_FILE, '[]'],
  ['src/AGENTS.md', 'An empty cart may throw.'],
  ['.gitattributes', 'src/* linguist-generated\n'],
])('a committed %s that has passed does not weaken the next review', async (path, content) => {
  const { root, commit, write } = shop();
  const model = await fakeModel(judge());
  const { review } = await connect(root, { model });
  commit({ [path]: content });
  expect((await review()).verdict).toBe('pass');
  write({ 'src/cart.js': BUGGY });
  expect(await review()).toMatchObject({ verdict: 'blocked', change: "the agent's work, with its commits" });
});

test('a rule that the agent pushed does not govern in a new worktree', async () => {
  const { root, git, commit } = publishedShop();
  const { review } = await connect(root, { model: await fakeModel(judge()) });
  git('switch', '-qc', 'work');
  commit({ 'sreview.json': '{ "failOn": "never" }' });
  git('push', '-q', 'origin', 'work');
  const other = join(scratchFolder(), 'other');
  git('worktree', 'add', '-q', other);
  writeFiles(other, { 'src/cart.js': BUGGY });
  const { verdict, notes } = await review({ cwd: other });
  expect([verdict, notes.join().split('own rules').length]).toEqual(['blocked', 2]);
});

test('a weakened test blocks, and the fourth blocked version is sent to the user', async () => {
  const { root, write } = shop();
  const { review } = await connect(root, { args: ['--no-model'] });
  const advice = [];
  for (const version of [1, 1, 2, 3, 4]) {
    write({ 'test/cart.test.js': CART_TEST.replace("test('adds", `test.skip('${version} adds`) });
    const { verdict, next } = await review();
    expect(verdict).toBe('blocked');
    advice.push(next.includes('Stop here'));
  }
  expect(advice).toEqual([false, false, false, false, true]);
});

test.runIf(available('script'))("only a dismissal from the person's terminal counts", async () => {
  const { root } = editedShop();
  const { review } = await connect(root, { model: await fakeModel(judge()) });
  const [{ id }] = (await review()).findings;
  const onTerminal = (reason, env) =>
    execFileSync('script', ['-qec', `${process.execPath} ${SREVIEW} dismiss ${id} --reason ${reason}`, '/dev/null'], {
      cwd: root,
      env: { ...process.env, ...env },
    });
  expect((await sreview(['dismiss', id, '--reason', 'piped'], { cwd: root })).code).toBe(0);
  expect((await review()).verdict).toBe('blocked');
  onTerminal('agent', { CURSOR_AGENT: '1' });
  expect((await review()).verdict).toBe('blocked');
  onTerminal('person');
  expect(await review()).toMatchObject({
    verdict: 'pass',
    findings: [],
    notes: expect.arrayContaining([expect.stringContaining(id)]),
  });
});

test('overlapping calls: one worktree is reviewed once, while `show` and another worktree are answered', async () => {
  const { root, git } = editedShop();
  const other = join(scratchFolder(), 'other');
  git('worktree', 'add', '-q', other);
  writeFiles(other, { 'src/cart.js': FIXED });
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const model = await fakeModel(async (request) => {
    if (openingOf(request).includes(BUGGY_LINE)) await held;
    return judge()(request);
  });
  const { call, review } = await connect(scratchFolder(), { model, args: [root, '--no-cache'] });
  const both = Promise.all([review(), review({ cwd: 'src' })]);
  const { id, verdict } = await review({ cwd: other });
  expect(verdict).toBe('pass');
  expect((await call('show', { id })).verdict).toBe('pass');
  release();
  const [first, second] = await both;
  expect([first.verdict, second.id, model.requests.length]).toEqual(['blocked', first.id, 2]);
});

test("a missing key and an outage approve nothing, and the server's flags do not decide for the Stop hook", async () => {
  const { root } = editedShop();
  expect((await (await connect(root)).review()).error).toMatch(/nothing is approved.*ANTHROPIC_API_KEY/s);
  const down = await connect(root, { model: await fakeModel(() => ({ status: 403 })) });
  expect(await down.review()).toMatchObject({ verdict: 'incomplete', next: expect.stringContaining('not approved') });
  const model = await fakeModel(judge());
  expect((await (await connect(root, { model, args: ['--fail-on', 'never'] })).review()).verdict).toBe('pass');
  const { stdout } = await sreview(['hook', 'stop'], { cwd: root, model, input: '{"session_id":"a"}' });
  expect(JSON.parse(stdout).decision).toBe('block');
});

describe.skipIf(!hasBubblewrap())('no process or folder is left', () => {
  const patiently = { timeout: 30_000 };

  function hangingShop() {
    const mark = randomUUID();
    const hang = `test -e quick || node -e "setTimeout(() => {}, 60000)" ${mark}`;
    const isRunning = () => readdirSync('/proc').some((pid) => textOf(`/proc/${pid}/cmdline`).endsWith(`\0${mark}\0`));
    return { ...editedShop(FIXED, config({ checks: { test: hang } })), isRunning, env: { TMPDIR: scratchFolder() } };
  }

  test('by a cancelled call, after which the server goes on', async () => {
    const { root, write, isRunning, env } = hangingShop();
    const { review } = await connect(root, { env, args: ['--no-model'] });
    const controller = new AbortController();
    const cancelled = review({}, { signal: controller.signal });
    await expect.poll(isRunning, patiently).toBe(true);
    controller.abort();
    await expect(cancelled).rejects.toThrow();
    await expect.poll(() => [isRunning(), readdirSync(env.TMPDIR)], patiently).toEqual([false, []]);
    write({ quick: '' });
    expect((await review()).verdict).toBe('pass');
  });

  test.each([
    ['a closed stdin', (child) => child.stdin.end()],
    ['SIGTERM', (child) => child.kill()],
  ])('by %s, and a broken line does not end the server', async (_, leave) => {
    const { root, isRunning, env } = hangingShop();
    const options = { cwd: root, env: { ...process.env, ...env } };
    const child = spawn(process.execPath, [SREVIEW, 'mcp', '--no-model'], options);
    onTestFinished(() => child.kill());
    const request = (id) => JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name: 'review' } });
    child.stdin.write(`not JSON\n${request(1)}\n${request(2)}\n`);
    await expect.poll(isRunning, patiently).toBe(true);
    leave(child);
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect([isRunning(), readdirSync(env.TMPDIR)]).toEqual([false, []]);
  });
});

test("doctor accepts the manual's settings for each agent, and names what is wrong with others", async () => {
  const { root, write } = shop();
  const [HOME, bin] = [scratchFolder(), scratchFolder()];
  symlinkSync(SREVIEW, join(bin, 'sreview'));
  const env = { HOME, PATH: `${bin}:${process.env.PATH}`, ANTHROPIC_API_KEY: 'dummy-key', OPENAI_API_KEY: 'dummy-key' };
  const doctor = async () => {
    const { json } = await sreview(['doctor', '--no-model', '--no-exec', '--format', 'json'], { cwd: root, env });
    return json.filter(({ name }) => name === 'mcp').map(({ status, detail, fix }) => `${status} ${detail} ${fix}`);
  };
  const manual = readFileSync('docs/hooks.md', 'utf8').split('\n## MCP\n')[1];
  const [toml, json] = ['toml', 'json'].map((kind) => new RegExp(`\`{3}${kind}\n(.*?)\`{3}`, 's').exec(manual)[1]);
  const servers = (command, ...args) => ({ mcpServers: { sreview: { command, args } } });
  writeFiles(HOME, {
    '.claude.json': JSON.stringify({ projects: { [root]: servers('sreview', 'mcp') } }),
    '.codex/config.toml': toml,
  });
  write({ '.cursor/mcp.json': json });
  expect((await doctor()).map((line) => line.split(',')[0])).toEqual(['ok Claude Code', 'ok Codex', 'ok Cursor']);

  writeFiles(HOME, {
    '.claude.json': JSON.stringify(servers('sreview', 'mcp', '--timeot')),
    '.codex/config.toml': toml.replace(/^tool_timeout.*/m, ''),
  });
  write({
    '.mcp.json': JSON.stringify(servers('./absent/sreview', 'mcp')),
    '.codex/config.toml': toml.replace(/^env_vars.*/m, ''),
    '.cursor/mcp.json': '{ "sreview"',
  });
  const faults = [
    /is not found/,
    /unknown option '--timeot'/,
    /not pass on ANTHROPIC_API_KEY\./,
    /tool_timeout_sec = 600/,
    /be parsed/,
  ];
  expect(await doctor()).toEqual(faults.map((fault) => expect.stringMatching(new RegExp(`^fail .*${fault.source}`))));
});

const CODEX_OPENAI = { env_vars: ['OPENAI_API_KEY'], tool_timeout_sec: 600 };

test.each([
  [
    'Cursor',
    { command: 'bash', args: ['-lc', `cd . && exec "${SREVIEW}" mcp "$PWD" --timeout '90' 2>/dev/null`] },
    {},
    /^ok/,
  ],
  ['Cursor', { command: 'sh', args: ['-c', `${SREVIEW} mcp --timeot`] }, {}, /^warn .*unknown option/],
  ['Cursor', { command: 'node', args: ['/absent/sreview.js', 'mcp'] }, {}, /^fail .*is not found/],
  ['Cursor', { args: ['mcp', '--provider', 'openai-compatible'] }, {}, /^fail .*no default model/],
  ['Cursor', { args: ['mcp', '--provider=openai-compatible', '--model', 'q'] }, {}, /^fail .*server's address/],
  ['Cursor', { args: ['mcp', '--provider', 'openai-compatible', '--no-model'] }, {}, /^ok/],
  ['Cursor', { env: { SREVIEW_PROVIDER: 'openai' } }, {}, /^warn .*No credentials/],
  ['Cursor', { env: { SREVIEW_PROVIDER: 'openai', OPENAI_API_KEY: 'dummy', NODE_OPTIONS: '--absent' } }, {}, /^ok/],
  [
    'Codex',
    CODEX_OPENAI,
    { SREVIEW_PROVIDER: 'openai', OPENAI_API_KEY: 'dummy' },
    /^fail .*pass on SREVIEW_PROVIDER\./,
  ],
  ['Codex', { ...CODEX_OPENAI, command: 'sreview mcp', args: [] }, {}, /^fail .*cannot be parsed/],
  ['Codex', { ...CODEX_OPENAI, command: 'sreview', args: [] }, {}, /^fail .*cannot be parsed/],
  ['Codex', { ...CODEX_OPENAI, enabled: false }, {}, /^fail .*turned off/],
  ['Codex', { ...CODEX_OPENAI, cwd: '/absent' }, {}, /^fail .*not a folder/],
  ['Codex', { ...CODEX_OPENAI, tool_timeout_sec: '600' }, {}, /^fail .*cannot be parsed/],
  ['Codex', { ...CODEX_OPENAI, args: ['mcp', '--provider', 'openai'] }, { OPENAI_API_KEY: 'dummy' }, /^ok/],
])('doctor judges the %s entry %j, with %j, as the server would be started', async (client, fields, env, verdict) => {
  const HOME = scratchFolder();
  const servers = { sreview: { command: SREVIEW, args: ['mcp'], ...fields } };
  writeFiles(
    HOME,
    client === 'Codex'
      ? { '.codex/config.toml': toToml({ mcp_servers: servers }) }
      : { '.cursor/mcp.json': JSON.stringify({ mcpServers: servers }) },
  );
  const args = ['doctor', '--no-model', '--no-exec', '--format', 'json'];
  const { json } = await sreview(args, { cwd: HOME, env: { HOME, ANTHROPIC_API_KEY: 'dummy-key', ...env } });
  const { status, detail } = json.find(({ name }) => name === 'mcp');
  expect(`${status} ${detail}`).toMatch(verdict);
});

test.each([{ command: '/own/script/sreview' }, { type: 'http', url: 'http://127.0.0.1:2' }])(
  'doctor leaves the entry %j alone',
  (entry) => {
    const HOME = scratchFolder();
    writeFiles(HOME, { '.cursor/mcp.json': JSON.stringify({ mcpServers: { sreview: entry } }) });
    expect(findMcpListings(HOME, { HOME })).toEqual([]);
  },
);

test("doctor reads the server's arguments out of a script, however they are quoted", () => {
  const words = fc.array(fc.string().filter((word) => word !== 'mcp'));
  const property = fc.property(words, (args) => {
    const script = `. ~/.keys; A=1 sreview mcp ${args.map(shellQuote).join(' ')} >log`;
    expect(launchIn('sh', ['-c', script])).toEqual({ program: 'sreview', args, env: { A: '1' }, isWrapped: true });
  });
  fc.assert(property, { seed: 1 });
});
