// Times whole processes against an endpoint that answers at once. docs/performance.md describes the method.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, networkInterfaces, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { CHECK_CASES } from './checks.js';
import { DIFF_CASES } from './diffs.js';
import { startEndpoint } from './endpoint.js';
import { FINDING_CASES } from './findings.js';
import { peers } from './tools.js';

/** What `--only` can name. Each case makes its own projects, and prints its own tables. */
const CASES = { ...DIFF_CASES, ...CHECK_CASES, ...FINDING_CASES };

const { values: flags } = parseArgs({
  options: { rounds: { type: 'string', default: '3' }, peers: { type: 'string' }, only: { type: 'string' } },
});
const rounds = Number(flags.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number above 0.');
const names = flags.only?.split(',') ?? Object.keys(CASES);
if (!names.every((name) => Object.hasOwn(CASES, name)))
  throw new Error(`--only takes some of: ${Object.keys(CASES).join(', ')}.`);

// Other people's programs run only where there is no network but loopback.
const hasNetwork = Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal));
if (flags.peers && hasNetwork) {
  const confined = ['--dev-bind', '/', '/', '--unshare-net', '--die-with-parent', ...process.argv];
  const { status, error } = spawnSync('bwrap', confined, { stdio: 'inherit' });
  if (error) throw new Error('--peers needs bubblewrap.');
  process.exit(status ?? 1);
}

const scratch = mkdtempSync(join(tmpdir(), 'bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));
const environment = {
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  HOME: join(scratch, 'home'),
  TMPDIR: join(scratch, 'tmp'),
  GIT_CONFIG_NOSYSTEM: '1',
};
for (const folder of [environment.HOME, environment.TMPDIR]) mkdirSync(folder);

const endpoint = await startEndpoint();
const installedPeers = flags.peers
  ? peers(endpoint.url, resolve(flags.peers)).filter(({ command }) => existsSync(command[0]))
  : [];
if (flags.peers && installedPeers.length === 0) throw new Error(`No peer is installed under ${flags.peers}.`);

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, ${rounds} rounds, load ${loadavg()[0]}`);
for (const name of names) await CASES[name]({ scratch, environment, endpoint, peers: installedPeers, rounds });
console.log(`\nAll of this took ${Math.round(performance.now() / 1000)} s.`);
