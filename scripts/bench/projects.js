// Repositories of seeded, ordinary-looking TypeScript, each with uncommitted edits to review.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const NOUNS = 'order invoice account parcel ticket refund basket ledger vendor coupon route shift'.split(' ');
const FIELDS = 'total status owner region weight amount created balance limit count'.split(' ');
const VERBS = 'load price merge settle check group render close assign export'.split(' ');
const FILES_IN_A_FOLDER = 12;

function picker(seed) {
  let state = seed + 1;
  return (list) => {
    state = (Math.imul(state, 1_103_515_245) + 12_345) >>> 0;
    return list[(state >>> 16) % list.length];
  };
}

const capital = (word) => word[0].toUpperCase() + word.slice(1);

function statement(pick) {
  const [noun, field, other] = [pick(NOUNS), pick(FIELDS), pick(FIELDS)];
  return pick([
    [`  const ${noun}${capital(field)} = await store.${pick(VERBS)}(input.${noun}Id);`],
    [
      `  if (input.${field} > limits.${other}) {`,
      `    throw new RangeError('The ${field} is over the ${other}.');`,
      '  }',
    ],
    [`  for (const ${noun} of input.${noun}s) {`, `    result.${field} += ${noun}.${other} ?? 0;`, '  }'],
    [`  // A ${noun} keeps its ${field} until the ${other} is known.`],
    [`  result.${noun}s = input.${noun}s.filter((each) => each.${field} !== null);`],
    [`  log.debug('${pick(VERBS)} ${noun}', { ${field}: result.${field} });`],
  ]);
}

/** A module of eight functions. Its edit rewrites the middle of the first `edits` of them. */
function sourceFile(seed, edits) {
  const functions = Array.from({ length: 8 }, (_, index) => {
    const [pick, middle] = [picker(seed * 8 + index), picker(seed * 8 + index + (index < edits ? 1e6 : 2e6))];
    const statements = (from, length) => Array.from({ length }, () => statement(from)).flat();
    return [
      `export async function ${pick(VERBS)}${capital(pick(NOUNS))}${index}(input: Input): Promise<Result> {`,
      `  const result = emptyResult(${seed});`,
      ...statements(pick, 2),
      ...statements(middle, index < edits ? 7 : 3),
      ...statements(pick, 2),
      '  return result;',
      '}',
    ].join('\n');
  });
  return `import { emptyResult, limits, log, store } from '../shared.js';\n\n${functions.join('\n\n')}\n`;
}

function pathOf(index) {
  const folder = Math.floor(index / FILES_IN_A_FOLDER);
  return `src/${NOUNS[folder % NOUNS.length]}${folder}/${VERBS[index % VERBS.length]}-${index}.ts`;
}

/** Exactly `lines` lines of functions, from the modules numbered `first` and up. */
function newCode(first, lines) {
  const code = [];
  for (let seed = first; code.length < lines; seed++) code.push(...sourceFile(seed, 0).split('\n').slice(1));
  return `${code.slice(0, lines).join('\n')}\n`;
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** So many files, each a path and its content. */
export const filesFrom = (length, fileAt) => Object.fromEntries(Array.from({ length }, (_, index) => fileAt(index)));

export const modules = (amount) => filesFrom(amount, (index) => [pathOf(index), sourceFile(index, 0)]);

/** Commits `files` to a new repository, and writes `edits` over them. */
export async function makeRepository({ scratch, environment: env }, files, edits = {}) {
  const root = mkdtempSync(join(scratch, 'project-'));
  const git = (...args) => execFileSync('git', args, { cwd: root, env, maxBuffer: 2 ** 28 });
  writeFiles(root, files);
  // Git would read again any file as new as its index, which a real checkout's files are not.
  await sleep(1000);
  git('init', '-q', '-b', 'main');
  git('add', '-A');
  git('-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0', 'commit', '-qm', 'Start');
  // As in a clone.
  git('repack', '-adq', '--window=0');
  writeFiles(root, edits);
  return { root, git };
}

/**
 * Commits `files` modules, changes `changed` of them, and gives the diff. Each is edited in `edits` places, or else
 * gets its share of `lines` new lines at its end.
 */
export async function makeProject(shape, bench) {
  const { files, changed, edits, lines } = shape;
  const edited = filesFrom(changed, (index) => [
    pathOf(index),
    lines ? sourceFile(index, 0) + newCode(files + index * 100, lines / changed) : sourceFile(index, edits),
  ]);
  const { root, git } = await makeRepository(bench, modules(files), edited);
  return { root, shape, diff: git('diff') };
}

/** Copies a project's one stored run until it has `amount`. Gives the id that a list shows last. */
export function repeatRun({ root }, amount) {
  const folder = join(root, '.git', 'sreview', 'runs');
  const [id] = readdirSync(folder);
  const record = readFileSync(join(folder, id, 'run.json'), 'utf8');
  const ids = Array.from({ length: amount - 1 }, (_, index) => String(index).padStart(id.length, '0'));
  for (const copy of ids) {
    mkdirSync(join(folder, copy));
    writeFileSync(join(folder, copy, 'run.json'), record.replaceAll(id, copy));
  }
  return ids[0];
}
