import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { packagePath } from '../../core/package.ts';
import { Git } from '../../git/git.ts';
import { resolveSettings } from '../../rules/layers.ts';
import { probeSandbox } from '../../sandbox/probe.ts';
import { openScratch } from '../../store/scratch.ts';
import type { Handler } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { print } from '../io/streams.ts';

const JUDGED_BY = ['--requirements', 'request.md', '--test', 'node --test'];
const NOT_FOR_A_REPLAY = /^(ANTHROPIC_|SREVIEW_|GIT_|XDG_CONFIG_HOME$|https?_proxy$)/i;

const say = (text: string): void => print(`${text}\n\n`);

const Reply = z.object({ calls: z.array(z.object({ name: z.string(), input: z.unknown() })) });
const Recording = z.object({ replies: z.array(Reply) });

function stream(response: ServerResponse, { calls }: z.infer<typeof Reply>, turn: number): void {
  const send = (type: string, data: object): void => {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  };
  const usage = { input_tokens: 0, output_tokens: 0 };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: { id: `msg_${turn}`, type: 'message', role: 'assistant', model: 'recording', content: [], usage },
  });
  for (const [index, { name, input }] of calls.entries()) {
    send('content_block_start', {
      index,
      content_block: { type: 'tool_use', id: `toolu_${turn}_${index}`, name, input: {} },
    });
    send('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) } });
    send('content_block_stop', { index });
  }
  send('message_delta', { delta: { stop_reason: 'tool_use' }, usage });
  send('message_stop', {});
  response.end();
}

/** Serves the recorded replies in order on loopback, so that the demo runs the ordinary model client. */
async function serveRecording(): Promise<{ url: string; rewind(): void; close(): void }> {
  const { replies } = Recording.parse(
    JSON.parse(readFileSync(packagePath('fixtures', 'demo', 'recording.json'), 'utf8')),
  );
  let turn = 0;
  const server = createServer((request, response) => {
    request.resume().on('end', () => {
      const reply = replies[turn++];
      if (reply) return stream(response, reply, turn);
      const error = { type: 'invalid_request_error', message: 'The run took a turn that the recording does not have.' };
      response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    rewind() {
      turn = 0;
    },
    close: () => void server.close(),
  };
}

/** Writes a user's config under `folder` in which the models are free, as a recording is, and gives the folder. */
function configForReplay(folder: string): string {
  const { model, generatorModel } = resolveSettings([]);
  const prices = Object.fromEntries([model, generatorModel].flat().map((name) => [name, { input: 0, output: 0 }]));
  mkdirSync(join(folder, 'sreview'));
  writeFileSync(join(folder, 'sreview', 'config.json'), JSON.stringify({ prices }));
  return folder;
}

/** A repository with the project committed, and the change staged. */
async function layOut(folder: string): Promise<Git> {
  const git = new Git({ cwd: folder, inherited: process.env });
  cpSync(packagePath('fixtures', 'demo', 'before'), folder, { recursive: true });
  await git.text(['init', '-q', '--template=']);
  await git.text(['add', '-A', '--force']);
  const identity = ['-c', 'user.name=sreview', '-c', 'user.email=demo@example.invalid'];
  await git.text([...identity, 'commit', '-q', '--no-gpg-sign', '--no-verify', '-m', 'Sum up response times']);
  cpSync(packagePath('fixtures', 'demo', 'change'), folder, { recursive: true });
  await git.text(['add', '-A', '--force']);
  return git;
}

/** Runs the command as a user would, so that the tour shows nothing that the product does not do. */
async function sreview(args: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<number> {
  say(`$ sreview ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}`);
  const child = execa(process.execPath, [packagePath('bin', 'sreview.js'), ...args], {
    cwd,
    env,
    extendEnv: false,
    stdio: ['ignore', 'inherit', 'inherit'],
    reject: false,
  });
  const forward = (): void => void child.kill('SIGTERM');
  process.on('SIGINT', forward).on('SIGTERM', forward);
  return (await child).exitCode ?? EXIT.interrupted;
}

export const run: Handler = async (_args, options) => {
  const { live } = z.object({ live: z.boolean().optional() }).parse(options);
  const scratch = await openScratch(process.env);
  const recording = live ? null : await serveRecording();
  try {
    const project = join(scratch.folder, 'latency');
    const git = await layOut(project);
    const own = Object.entries(process.env).filter(([name]) =>
      live ? !name.startsWith('GIT_') : !NOT_FOR_A_REPLAY.test(name),
    );
    const replaying = recording && {
      ANTHROPIC_BASE_URL: recording.url,
      ANTHROPIC_API_KEY: 'none',
      SREVIEW_NO_CACHE: '1',
      XDG_CONFIG_HOME: configForReplay(scratch.folder),
    };
    const env = { ...Object.fromEntries(own), ...replaying };
    // The recording's commands are our own, so they need no sandbox. A live model's do.
    const unconfined =
      recording && (await probeSandbox(process.env)).kind === 'unavailable' ? ['--sandbox', 'none'] : [];

    if (recording) {
      say(
        "The model's replies here are a recording of a real model, so no key is needed (--live uses the API).\nGit, the tests, the evidence checks and the repro all run for real.",
      );
    }
    const diff = (...args: string[]): Promise<string> =>
      git.text(['diff', '--no-color', '--no-ext-diff', ...args, 'src']);
    say(`This change adds a median. Its tests are green, and it has a bug.\n\n${await diff('--staged')}`);
    const reviewed = await sreview(['review', ...JUDGED_BY, ...unconfined], project, env);
    if (reviewed !== EXIT.blocked) return reviewed;

    say('\nNow the loop: the same review, a fix, the repro run again, and a new reviewer.');
    recording?.rewind();
    const code = await sreview(['loop', '--fix', ...JUDGED_BY, ...unconfined], project, env);
    if (code === EXIT.pass) print(`\nThe fix:\n\n${await diff()}\n`);
    return code;
  } finally {
    recording?.close();
    await scratch.dispose();
  }
};
