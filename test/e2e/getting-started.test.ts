import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { fakeModel, SREVIEW } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { runIn } from '../support/pushing.ts';
import { call, isReviewer, openingOf } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';

const page = readFileSync('docs/getting-started.md', 'utf8').split('\n## Set up a project\n')[1];
const { replies } = JSON.parse(readFileSync('fixtures/demo/recording.json', 'utf8'));
const [objection, approval] = replies.filter(({ calls }) => calls[0].name === 'submit_review');

function recorded(request) {
  if (!isReviewer(request)) return call(request.tools[0].name, {});
  return openingOf(request).includes('[...samples]') ? approval : objection;
}

const steadyLines = (text) => text.replace(/ · <?\$.* · run \w+$/gm, '').split('\n');

test.skipIf(!hasBubblewrap())('the commands of docs/getting-started.md print what it shows', async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'bin'));
  symlinkSync(SREVIEW, join(folder, 'bin', 'sreview'));
  symlinkSync(packagePath(), join(folder, 'sreview'));
  const model = await fakeModel(recorded);
  writeFileSync(join(folder, 'gitconfig'), '[user]\nname = Test\nemail = test@example.invalid\n');
  const env = {
    ...model.env,
    CI: '',
    GIT_CONFIG_GLOBAL: join(folder, 'gitconfig'),
    PATH: `${folder}/bin:${process.env.PATH}`,
  };
  expect(await runIn(folder, ['sh', '-ec', /```sh\n(.*?)```/s.exec(page)[1]], env)).toEqual({ code: 0, output: '' });

  const steps = [...page.matchAll(/^\$ (.*)\n((?:(?!\$ |```).*\n)*)/gm)];
  const codes = [];
  for (const [, command, shown] of steps) {
    const { code, output } = await runIn(join(folder, 'latency'), ['sh', '-c', command], env);
    const expected = steadyLines(shown).filter((line) => line && line !== '…');
    expect(steadyLines(output)).toEqual(expect.arrayContaining(expected));
    codes.push(code);
  }
  expect(codes).toEqual([0, 0, 0, 0, 1, 0, 0, 0]);
});
