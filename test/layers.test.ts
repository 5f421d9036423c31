import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** A folder may import only those after it. */
const LAYERS = [
  'index.ts',
  'cli',
  'mcp',
  'app',
  'loop',
  'calibrate',
  'review',
  'generate',
  'checks',
  'rules',
  'change',
  'hosts',
  'report',
  'tools',
  'model',
  'browser',
  'sandbox',
  'git',
  'secrets',
  'store',
  'core',
];
const FRONT_ENDS = ['index.ts', 'cli', 'mcp'];
/** Facts about the machine, such as `process.platform`, are not among these. */
const PROCESS_STATE =
  /\bprocess\s*(\.(?!ts\b|platform|arch|pid|execPath|versions|gete?uid|kill)|\[)|= process;|'node:process'|\b(homedir|tmpdir)\(|\bconsole\./;

const layerOf = (path) => path.split('/')[0];
const sources = Object.fromEntries(
  readdirSync('src', { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .map((path) => [path, readFileSync(`src/${path}`, 'utf8')]),
);

/** Static, dynamic and type-only imports alike. */
function importsOf(files, path) {
  const specifiers = [...files[path].matchAll(/(?:from |import ?\(?)'(\.[^']*\.ts)'/g)];
  return specifiers.map(([, specifier]) => posix.join(posix.dirname(path), specifier));
}

function cycleFrom(files, path, trail, cleared) {
  if (trail.includes(path)) return [...trail.slice(trail.indexOf(path)), path];
  if (cleared.has(path)) return null;
  for (const next of importsOf(files, path)) {
    const cycle = cycleFrom(files, next, [...trail, path], cleared);
    if (cycle) return cycle;
  }
  cleared.add(path);
  return null;
}

/** Without comments, or scripts that are written out for other processes to run. */
const codeOf = (text) =>
  text.replace(/^\s*(\/\/|\/?\*).*$/gm, '').replace(/^const [A-Z_]+ = (String\.raw)?`[^`]*`;$/gm, '');

function faultsIn(files) {
  const faults = [];
  const cleared = new Set();
  const types = new Map();
  for (const [path, text] of Object.entries(files)) {
    const from = layerOf(path);
    if (!LAYERS.includes(from)) faults.push(`${path} is in no layer`);
    for (const to of importsOf(files, path).map(layerOf)) {
      if (LAYERS.indexOf(to) < LAYERS.indexOf(from)) faults.push(`${path} imports upwards, from ${to}`);
      if (from === 'review' && to === 'generate') faults.push(`${path} crosses the isolation wall`);
    }
    const cycle = cycleFrom(files, path, [], cleared);
    if (cycle?.[0] === path) faults.push(`cycle: ${cycle.join(' > ')}`);
    if (!FRONT_ENDS.includes(from) && PROCESS_STATE.test(codeOf(text))) faults.push(`${path} uses the process's state`);
    if (/\b(refusal\(|\{ text: )\s*['"`][^'"`\n]*[a-z]+ [a-z]+/.test(text))
      faults.push(`${path} has words for a model`);
    for (const [, name] of from === 'index.ts' ? [] : text.matchAll(/^(?:export )?(?:interface|type|class) (\w+)/gm)) {
      if (types.has(name)) faults.push(`${name} is defined in ${types.get(name)} and ${path}`);
      types.set(name, path);
    }
  }
  return faults;
}

test('the source keeps its layers', () => {
  expect(Object.keys(sources).length).toBeGreaterThan(100);
  expect(faultsIn(sources)).toEqual([]);
});

test.each([
  [{ 'core/a.ts': "import '../cli/b.ts';", 'cli/b.ts': '' }, /upwards/],
  [{ 'generate/a.ts': "await import('../review/b.ts');", 'review/b.ts': '' }, /upwards/],
  [{ 'review/a.ts': "import type { B } from '../generate/b.ts';", 'generate/b.ts': '' }, /isolation wall/],
  [{ 'git/a.ts': "import type { B } from './b.ts';", 'git/b.ts': "export * from './a.ts';" }, /cycle/],
  [{ 'app/a.ts': 'const { env } = process;' }, /process's state/],
  [{ 'git/a.ts': 'use(process.cwd());' }, /process's state/],
  [{ 'tools/a.ts': "return refusal('There is no such file.');" }, /words for a model/],
  [{ 'git/a.ts': 'interface Entry {}', 'store/b.ts': 'export type Entry = 1;' }, /Entry is defined/],
  [{ 'workspace/a.ts': '' }, /no layer/],
])('%j is refused', (files, fault) => {
  expect(faultsIn(files)[0]).toMatch(fault);
});

test('docs/architecture.md lists the layers in the same order', () => {
  const page = readFileSync('docs/architecture.md', 'utf8');
  expect([...page.matchAll(/^\| `([\w.]+)\/?` \|/gm)].map(([, layer]) => layer)).toEqual(LAYERS);
});
