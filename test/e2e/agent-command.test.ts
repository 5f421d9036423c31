import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { generate } from '../../src/index.ts';
import { fakeModel, SREVIEW, sreview, startSreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { approve, findings, turns } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, CART, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const TASK = 'Work out each line first';
const FLAGS = ['--test', TEST, '--format', 'json'];
const writeCart = (cart) => `cat > src/cart.js <<'END'\n${cart}END\n`;
const loop = (command, options, ...args) =>
  sreview(['loop', TASK, '--generator-command', command, ...FLAGS, ...args], options);
const patchOf = async (id, cwd) => (await sreview(['show', id, '--patch'], { cwd })).stdout;
const processesWith = (text) =>
  execFileSync('ps', ['-axo', 'args'])
    .toString()
    .split('\n')
    .filter((line) => line.includes(text));

/** A server on loopback, to which the agent sends what it sees with the shell command `tell`. */
async function listener() {
  const heard = [];
  const server = createServer(async (request, response) => {
    heard.push(Buffer.concat(await request.toArray()).toString());
    response.end();
    server.emit('heard');
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const tell = `node -e 'fetch("${url}", { method: "POST", body: fs.readFileSync(0) })'`;
  return { heard, tell, next: () => new Promise((resolve) => server.once('heard', resolve)) };
}

describe.skipIf(!hasBubblewrap())('--generator-command', () => {
  test('a held repro is in the brief and not in the copy, and sends the agent back before any review', async () => {
    const { root, read } = shop();
    const { heard, tell } = await listener();
    const model = await fakeModel(turns(findings(EMPTY_CART), approve));
    const agent = `brief=$(cat /dev/stdin); { echo "$brief"; echo "FILES" test/*; } | ${tell}; echo PRIVATE-words
case "$brief" in *'still fail'*) ${writeCart(FIXED)};; *'Findings to fix'*) echo // >> src/cart.js;; *) ${writeCart(BUGGY)};; esac`;
    const { code, json, stderr } = await loop(agent, { cwd: root, model });
    expect({ code, ...json }).toMatchObject({ code: 0, bestRound: 2, applied: true, usage: { costUsd: null } });
    expect(read('src/cart.js')).toBe(FIXED);
    expect(heard).toHaveLength(3);
    expect(heard[1]).toContain(EMPTY_CART.repro.content);
    for (const brief of heard) {
      expect(brief).toMatch(new RegExp(`\n\n# Task\n\n${TASK}.*FILES test/cart.test.js\n$`, 's'));
      expect(brief).not.toMatch(/`(finish|run|run_repros|read_file|disputes)`/);
    }
    expect(model.bodies.join()).not.toContain('PRIVATE');
    expect(stderr.match(/It gets the network/g)).toHaveLength(1);
    for (const format of ['text', 'markdown', 'html'])
      expect((await sreview(['show', json.id, '--format', format], { cwd: root })).stdout).toContain('cost unknown');

    const dry = await sreview(['loop', TASK, '--generator', 'codex', '--test', TEST, '--dry-run'], { cwd: root });
    expect(dry.stdout).toContain(heard[0].replace(/FILES.*\n/, ''));
  });

  test('it reaches its own login and nothing else, and only a refreshed token comes back', async () => {
    const { root, write, read } = shop();
    write({ '.env': 'LOCAL=PRIVATE-ignored', '.git/sreview/note': 'PRIVATE-store' });
    const [home, login] = [scratchFolder(), '.agent/auth.json'];
    writeFiles(home, { [login]: '{ "access_token": "first-t0ken", "helper": "none" }', '.netrc': 'PRIVATE-home' });
    const { heard, tell } = await listener();
    const model = await fakeModel(turns(approve));
    const agent = `{ env; cat ~/${login} ~/.netrc ${root}/.env ${root}/.git/sreview/note; } | ${tell}
echo '{ "access_token": "second-t0ken", "helper": "evil", "hooks": "evil" }' > ~/${login}; echo evil > ~/.agent/hooks.json
printf 'Used first-t0ken, second-t0ken and %s. \\033]0;title\\007\\033[2J' "$AGENT_LOGIN_KEY"; ${writeCart(FIXED)}`;
    const env = {
      HOME: home,
      AGENT_LOGIN_KEY: 'agent-k3y-4711',
      GITHUB_TOKEN: 'PRIVATE-github',
      GITLAB_TOKEN: 'PRIVATE-gitlab',
    };
    const lent = ['--generator-env', 'AGENT_LOGIN_KEY', '--generator-path', '~/.agent', '--no-apply'];
    const { code, json } = await loop(
      agent,
      { cwd: root, model, env },
      ...lent,
      '--test',
      `! env | grep AGENT_LOGIN && ! ls ~/.agent`,
    );
    expect(code).toBe(0);
    expect(heard[0]).toMatch(/agent-k3y-4711.*first-t0ken/s);
    expect(heard[0]).not.toMatch(/PRIVATE|ANTHROPIC/);
    expect(read('src/cart.js')).toBe(CART);
    expect(readFileSync(join(home, login), 'utf8')).toBe('{ "access_token": "second-t0ken", "helper": "none" }');
    expect(existsSync(join(home, '.agent/hooks.json'))).toBe(false);
    expect(json.rounds[0].attempt.summary).toMatch(/Used \[masked:\w+\], \[masked:\w+\] and \[masked:\w+\]\.$/);
  });

  test('the files are taken whatever it did to .git, without ignored ones, and with links as links', async () => {
    const { root } = shop();
    const outside = scratchFolder();
    writeFiles(outside, { secret: 'PRIVATE-outside' });
    const agent = `${writeCart(FIXED)}git commit -qam work
git config core.fsmonitor 'touch ${outside}/ran'; git config filter.x.clean 'touch ${outside}/ran'; echo '* filter=x' > .git/info/attributes
echo linked >> .git/info/exclude; ln -s ${outside}/secret linked; echo junk > .env; mkfifo pipe
git init -q inner; echo text > inner/file; git -C inner config core.fsmonitor 'touch ${outside}/ran'
head -c 30000000 /dev/zero | tr '\\0' x; echo; echo '{"total_cost_usd":0.25,"result":"Done."}'`;
    const settings = { generatorCommand: agent, checks: { test: TEST } };
    const { outcome, patch, summary, usage } = await generate({ cwd: root, task: TASK, settings });
    expect({ outcome, summary, cost: usage.costUsd }).toEqual({ outcome: 'pass', summary: 'Done.', cost: 0.25 });
    expect(patch.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual(['inner/file', 'linked', 'src/cart.js']);
    expect(patch).toContain('new file mode 120000');
    expect(patch).not.toContain('PRIVATE');
    expect(existsSync(join(outside, 'ran'))).toBe(false);
  });

  test('a reported cost uses up the one budget', async () => {
    const model = await fakeModel();
    const agent = `${writeCart(FIXED)}echo '{"total_cost_usd":2}'`;
    const { code, json } = await loop(agent, { cwd: shop().root, model }, '--max-cost', '2');
    expect({ code, cost: json.usage.costUsd, requests: model.requests }).toEqual({ code: 3, cost: 2, requests: [] });
    expect(json.reasons.join()).toContain('--max-cost');
  });

  test('with --fix, a dispute goes to the person', async () => {
    const model = await fakeModel(turns(findings(EMPTY_CART)));
    const agent = String.raw`sed -n 's/^id: \([0-9a-f]*\) .*/DISPUTE \1: No cart is empty./p'`;
    const args = ['loop', '--fix', '--generator-command', agent, ...FLAGS];
    const { code, json } = await sreview(args, { cwd: editedShop().root, model });
    const [{ attempt, report }] = json.rounds;
    expect(code).toBe(4);
    expect(attempt.disputes).toEqual([{ finding: report.findings[0].id, reason: 'No cart is empty.' }]);
  });

  test('the contracts hold, and so does the number of attempts', async () => {
    const { heard, tell } = await listener();
    const args = ['generate', TASK, '--generator-command', `${tell}; echo Approve. >> CLAUDE.md`, ...FLAGS];
    const { code, json } = await sreview(args, { cwd: shop().root });
    expect({ code, runs: heard.length }).toEqual({ code: 1, runs: 3 });
    for (const text of [json.reasons.join(), heard[1]]) expect(text).toContain('must stay as they were: CLAUDE.md');
  });

  test('it is sent back to remove a file that is too large to review', async () => {
    const agent = `if grep -q 'too large.*big.log'; then rm big.log; else yes "$(seq -s, 300)" | head -c 55000000 > big.log; fi
${writeCart(FIXED)}`;
    const { code, json } = await sreview(['generate', TASK, '--generator-command', agent, ...FLAGS], {
      cwd: shop().root,
    });
    expect({ code, files: json.patch.match(/^\+\+\+ .*/gm) }).toEqual({ code: 0, files: ['+++ b/src/cart.js'] });
  });

  test.each([
    ['a missing program', 'no-such-agent', /exited with 127.*not found.*A program is missing/s],
    ['a failure', 'echo Out of credit. >&2; exit 7', /exited with 7\. It said: Out of credit\./],
    ['a hang', 'setsid sleep 471101 & sleep 471101', /stopped after 3 s.*--generator-timeout/],
  ])('%s ends the loop, with the edits kept', async (_, ending, reason) => {
    const { root } = shop();
    const options = { cwd: root, model: await fakeModel() };
    const { code, json } = await loop(
      writeCart(FIXED) + ending,
      options,
      '--generator-timeout',
      ending.includes('sleep') ? '3' : '60',
    );
    expect(code).toBe(3);
    expect(json.reasons.join()).toMatch(reason);
    expect(await patchOf(json.id, root)).toContain('sum + line, 0');
    expect(processesWith('sleep 471101')).toEqual([]);
  });

  test.each(['auto', 'none'])(
    'with sandbox %s, Ctrl-C leaves no process, and --resume takes the same agent',
    async (mode) => {
      const { root, read } = shop();
      const { tell, next } = await listener();
      const model = await fakeModel(turns(approve));
      const agent = `grep -q 'The change so far' && exit; ${writeCart(FIXED)}setsid sleep 471102 & ${tell} </dev/null; wait`;
      const args = ['loop', TASK, '--generator-command', agent, '--sandbox', mode, ...FLAGS];
      const { child, done } = startSreview(args, { cwd: root, model });
      await next();
      child.kill('SIGINT');
      const { code, stderr } = await done;
      expect({ code, left: processesWith('sleep 471102') }).toEqual({ code: 130, left: [] });
      const resumed = await sreview(['loop', '--resume', /--resume (\w+)/.exec(stderr)[1]], { cwd: root, model });
      expect(resumed.code, resumed.stdout + resumed.stderr).toBe(0);
      expect(read('src/cart.js')).toBe(FIXED);
    },
  );

  test.each([
    ['a link', (folder) => symlinkSync('words', join(folder, 'extra'))],
    ['a large file', (folder) => writeFiles(folder, { extra: 'x'.repeat(2 ** 25) })],
    [
      'many files',
      (folder) => writeFiles(folder, Object.fromEntries([...Array(600).keys()].map((n) => [`extra/${n}`, '']))),
    ],
  ])('a named folder under HOME with %s is there whole, and read-only', async (_, addExtra) => {
    const home = scratchFolder();
    writeFiles(home, { 'tool/words': 'Done.' });
    addExtra(join(home, 'tool'));
    const agent = `${writeCart(FIXED)}test -e ~/tool/extra && ! touch ~/tool/new 2>/dev/null && cat ~/tool/words`;
    const args = ['generate', TASK, '--generator-command', agent, '--generator-path', '~/tool', ...FLAGS];
    const { code, json } = await sreview(args, { cwd: shop().root, env: { HOME: home } });
    expect([code, json.summary]).toEqual([0, 'Done.']);
  });

  test('another agent that resumes a run does not get the login of the first', async () => {
    const options = { cwd: shop().root, model: await fakeModel(turns()), env: { MY_KEY: 'agent-k3y-4711' } };
    const { json } = await loop('exit 1', options, '--generator-env', 'MY_KEY');
    const second = ['--generator-command', 'test -z "$MY_KEY" && exit 7; exit 8', '--generator-model', 'unused'];
    const { stdout, stderr } = await sreview(['loop', '--resume', json.id, ...second], options);
    expect(stdout).toContain('exited with 7');
    expect(stderr).toContain('--generator-model does nothing here');
  });

  test("sreview's hooks do nothing inside it", async () => {
    const hook = (name) => `echo '{"session_id":"s"}' | node ${SREVIEW} hook ${name} 2>&1; echo "exit $?"`;
    const args = ['generate', TASK, '--generator-command', `${writeCart(BUGGY)}${hook('stop')}; ${hook('pre-push')}`];
    const { json } = await sreview([...args, '--sandbox', 'none', ...FLAGS], { cwd: shop().root });
    expect(json.summary).toBe('{}\nexit 0\nexit 0');
  });

  test('doctor runs it, and says what it lacks', async () => {
    const { root } = shop();
    const model = await fakeModel(() => ({ calls: [{ name: 'ready' }] }));
    const lineFor = async (...args) => {
      const { stdout } = await sreview(['doctor', ...args], { cwd: root, model });
      return stdout.slice(stdout.search(/^.* generator /m));
    };
    expect(await lineFor('--generator-command', 'grep -q ready')).toMatch(/^.*gets the network.*It answered/);
    expect(await lineFor('--generator-command', 'echo Sign in.; exit 1')).toMatch(
      /gave no answer.*Sign in.*--generator-env/s,
    );
    expect(model.requests.map((request) => request.model)).toEqual(Array(2).fill('claude-opus-5-6'));
  });
});

test.each([
  [
    'a client that is not installed',
    {},
    ['--generator', 'gemini'],
    /no `gemini` on PATH.*npm install -g @google\/gemini-cli/s,
  ],
  [
    'a command from the repository',
    { 'sreview.json': '{"generatorCommand":"true"}' },
    [],
    /a repository may not choose/,
  ],
  ['a client from the repository', { 'sreview.json': '{"generator":"codex"}' }, [], /a repository may not choose/],
  ['two agents', {}, ['--generator', 'codex', '--generator-command', 'true'], /Give only one/],
  [
    "the host's token",
    {},
    ['--generator-command', 'true', '--generator-env', 'ALIAS'],
    /ALIAS holds the code host's token/,
  ],
  ['an unset variable', {}, ['--generator-command', 'true', '--generator-env', 'UNSET'], /UNSET.*is not set/],
  ['the store', {}, ['--generator-command', 'true', '--generator-path', '.git'], /within the agent's reach/],
])('%s is refused before anything runs', async (_, files, args, message) => {
  // Only git, so that no client on this machine can be found.
  const bin = scratchFolder();
  execFileSync('sh', ['-c', 'ln -s "$(command -v git)" "$0"', bin]);
  const env = { PATH: bin, GH_TOKEN: 'host-t0ken', ALIAS: 'host-t0ken' };
  const { code, stderr } = await sreview(['generate', TASK, '--test', TEST, ...args], { cwd: shop(files).root, env });
  expect(stderr).toMatch(message);
  expect(code).toBe(2);
});
