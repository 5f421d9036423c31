import { cpSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { version } from '../../package.json';
import { fakeModel } from '../support/cli.ts';
import { findings } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';
import { EMPTY_CART, editedShop } from '../support/shop.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

test('a packed tarball, installed globally, works with the checkout gone', async () => {
  // Packing builds, which must not happen under the other tests.
  const [checkout, prefix] = [scratchFolder(), scratchFolder()];
  for (const name of readdirSync(ROOT).filter((entry) => !['.git', 'node_modules', 'dist'].includes(entry))) {
    cpSync(ROOT + name, `${checkout}/${name}`, { recursive: true });
  }
  symlinkSync(`${ROOT}node_modules`, `${checkout}/node_modules`);
  const offline = { npm_config_offline: 'true', npm_config_prefix: prefix, npm_config_update_notifier: 'false' };
  await execa('npm', ['pack'], { cwd: checkout, env: offline });
  await execa('npm', ['install', '-g', `./sreview-${version}.tgz`], { cwd: checkout, env: offline });
  rmSync(checkout, { recursive: true });

  for (const folder of ['prompts', 'docs', 'fixtures/calibration', 'fixtures/demo', 'src/browser/inside']) {
    expect(filesIn(`${prefix}/lib/node_modules/sreview/${folder}`)).toEqual(filesIn(ROOT + folder));
  }
  const { root } = editedShop();
  const model = await fakeModel(findings(EMPTY_CART));
  const sreview = (...args) =>
    execa(`${prefix}/bin/sreview`, args, { cwd: root, env: model.env, stdin: 'ignore', reject: false });
  expect((await sreview('--version')).stdout).toBe(version);
  const review = await sreview('review', '--sandbox', 'none', '--test', 'npm test', '--format', 'json');
  expect(JSON.parse(review.stdout)).toMatchObject({ verdict: 'blocked', findings: [{ proof: 'regression' }] });
  expect((await sreview('init', '--yes')).exitCode).toBe(0);
  const withApp = await sreview('doctor', '--no-model', '--no-exec', '--app-url', 'http://localhost:4100');
  expect(withApp.stdout).toMatch(/fail +browser .*\n.*npm install -g @playwright\/mcp/);
});
