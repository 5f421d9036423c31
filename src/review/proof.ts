import pLimit from 'p-limit';
import type { App } from '../checks/probes/probe.ts';
import type { Progress } from '../core/progress.ts';
import type { CommandOutcome, Finding, Repro } from '../core/report.ts';
import type { Files, Revisions, TreeId, Trees } from '../git/types.ts';
import { type CommandResult, CopyError, type Sandbox } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { COMMAND_TIMEOUT_MS, presentOutput } from '../tools/command-output.ts';
import { projectPath } from '../tools/paths.ts';
import { squeeze } from './quotes.ts';

type ReproOutcome =
  | { kind: 'defect' }
  /** The expected text is itself an error in loading code: a defect only if the repro loads before the change. */
  | { kind: 'load-defect' }
  | { kind: 'clean' }
  | { kind: 'unclear'; why: string };

const LOAD_FAILURES: [RegExp, string][] = [
  [
    /Cannot find (module|package)|ERR_MODULE_NOT_FOUND|ModuleNotFoundError|ImportError|No module named|Failed to (load url|resolve import)|does not provide an export named|^Could not find '/,
    'a module is missing',
  ],
  [
    /\b(SyntaxError|IndentationError|TabError)\b(?!.*JSON)|Transform failed|PARSE_ERROR|Failed to parse source|[Ss]yntax error(:| near)|ERR_UNKNOWN_FILE_EXTENSION|is not defined in ES module scope/,
    'it has a syntax error',
  ],
  [
    /could not compile|\[(build|setup) failed\]|COMPILATION ERROR|error: compilation failed|error TS\d+/,
    'it does not compile',
  ],
];

/** Tracebacks and code frames print the repro's own source, which holds the expected text whatever went wrong. */
function withoutEchoes(output: string, repro: Repro): string[] {
  const expected = squeeze(repro.expect);
  const sourceLines = `${repro.content ?? ''}\n${repro.command ?? ''}`.split('\n').map(squeeze);
  const carriers = sourceLines.filter((line) => line.includes(expected) && line !== expected);
  const isEcho = (line: string): boolean =>
    carriers.some(
      (source) => line.includes(source) || (line !== expected && /['"`]/.test(line) && source.includes(line)),
    );
  return output
    .split('\n')
    .map(squeeze)
    .filter((line) => line !== '' && !isEcho(line));
}

function usesUndefinedName(line: string, { content }: Repro): boolean {
  const name = /\b(\w+)'? is not defined\b/.exec(line)?.[1];
  return name !== undefined && new RegExp(`\\b${name}\\b`).test(content ?? '');
}

/** What one run of a command repro shows. */
function readRun(result: CommandResult, repro: Repro): ReproOutcome {
  if (result.timedOut) return { kind: 'unclear', why: 'It ran out of time.' };
  if (result.exitCode === null || result.exitCode === 126 || result.exitCode === 127) {
    return { kind: 'unclear', why: 'Its command could not be run.' };
  }
  const lines = withoutEchoes(result.output, repro);
  const expected = squeeze(repro.expect);
  const seen = lines.join(' ').includes(expected);
  if (result.exitCode === 0) {
    return seen ? { kind: 'unclear', why: 'It printed the expected text, but exited 0.' } : { kind: 'clean' };
  }
  for (const [pattern, cause] of LOAD_FAILURES) {
    const errors = lines.filter((line) => pattern.test(line));
    if (errors.length === 0) continue;
    if (errors.some((line) => line.includes(expected))) return { kind: 'load-defect' };
    return { kind: 'unclear', why: `It failed because ${cause}.` };
  }
  const undefinedName = lines.find((line) => !line.includes(expected) && usesUndefinedName(line, repro));
  if (undefinedName) return { kind: 'unclear', why: 'It failed on a name that it does not define.' };
  return seen ? { kind: 'defect' } : { kind: 'unclear', why: 'It failed, but without the expected text.' };
}

interface ReproRun {
  reading: ReproOutcome;
  outcome: CommandOutcome;
}

const CONCURRENT_TRIALS = 2;

const unclear = (why: string, output = ''): ReproRun => ({
  reading: { kind: 'unclear', why },
  outcome: { exitCode: null, output },
});

/** Runs the repros that a reviewer wrote. It exists only with a sandbox, or the user's consent to do without. */
export class ReproRunner {
  private readonly limit = pLimit(CONCURRENT_TRIALS);
  private readonly trials = new Map<string, Promise<ReproRun>>();
  readonly timeoutMs: number;

  constructor(
    readonly parts: { trees: Trees; sandbox: Sandbox; app: App | null; masker: Masker; progress: Progress },
    checkTimeoutSeconds: number,
  ) {
    this.timeoutMs = Math.min(COMMAND_TIMEOUT_MS, checkTimeoutSeconds * 1000);
  }

  /** Runs a repro in a clean copy, over whatever is at its path. Only another `attempt` runs it again. */
  trial(repro: Repro, tree: TreeId, attempt = 1): Promise<ReproRun> {
    const key = JSON.stringify([tree, attempt, repro.path, repro.content, repro.command, repro.steps, repro.expect]);
    const trial =
      this.trials.get(key) ?? this.limit(() => (repro.steps ? this.replay(repro, tree) : this.run(repro, tree)));
    this.trials.set(key, trial);
    return trial;
  }

  private async run(repro: Repro, tree: TreeId): Promise<ReproRun> {
    const { trees, sandbox, masker } = this.parts;
    const { path, content, command } = repro;
    const withRepro = path && content ? await trees.withFiles(tree, [{ path, content: Buffer.from(content) }]) : tree;
    try {
      const copy = await sandbox.openCopy(withRepro);
      const result = await copy.run(command ?? '', { timeoutMs: this.timeoutMs }).finally(() => copy.dispose());
      return {
        reading: readRun({ ...result, output: await masker.mask(result.output) }, repro),
        outcome: { exitCode: result.exitCode, output: await presentOutput(result, this.timeoutMs, masker) },
      };
    } catch (error) {
      if (error instanceof CopyError) return unclear(error.message);
      throw error;
    }
  }

  private async replay(repro: Repro, tree: TreeId): Promise<ReproRun> {
    const { app, masker } = this.parts;
    if (!app) return unclear('It has browser steps, and no app is configured.');
    const started = await app.start(tree);
    if ('failure' in started) return unclear('The app did not start.', await masker.mask(started.failure));
    const { session } = started;
    const replayed = await session.replay(repro.steps ?? [], repro.expect).finally(() => session.close());
    const output = await masker.mask(replayed.output);
    if (replayed.outcome === 'stuck') return unclear('One of its steps could not be done.', output);
    const appeared = replayed.outcome === 'appeared';
    return { reading: { kind: appeared ? 'defect' : 'clean' }, outcome: { exitCode: Number(appeared), output } };
  }
}

async function isTaken(path: string, files: Files): Promise<boolean> {
  if ((await files.list(path)).length > 0) return true;
  const segments = path.split('/');
  for (let depth = 1; depth < segments.length; depth++) {
    if (await files.read(segments.slice(0, depth).join('/'))) return true;
  }
  return false;
}

/** Why a new repro may not be run at all. */
async function objectionTo(repro: Repro, repros: ReproRunner, revisions: Revisions): Promise<string | null> {
  if (repro.expect.trim() === '') return 'It names no text to expect.';
  if (repro.steps) return null;
  if (!repro.command?.trim()) return 'It has no command.';
  if (!repro.content) return null;
  if (!repro.path) return 'Its file has no path inside the project.';
  for (const tree of [revisions.head, revisions.base]) {
    if (await isTaken(repro.path, repros.parts.trees.files(tree)))
      return `It would replace ${repro.path}; a repro may only add a file.`;
  }
  return null;
}

/** Runs a finding's repro on both sides, and sets `proof` by what happened. */
export async function prove(
  finding: Finding,
  repros: ReproRunner | null,
  revisions: Revisions | null,
): Promise<Finding> {
  if (!finding.repro) return finding;
  const repro = { ...finding.repro, path: projectPath(finding.repro.path ?? '') || null };
  if (!repros || !revisions)
    return { ...finding, repro: { ...repro, note: 'Nothing that the reviewer wrote could be run.' } };
  const objection = await objectionTo(repro, repros, revisions);
  if (objection) return { ...finding, repro: { ...repro, note: objection } };

  repros.parts.progress.step(`Running the repro for ${finding.path}:${finding.line}`);
  const [after, before] = await Promise.all([repros.trial(repro, revisions.head), repros.trial(repro, revisions.base)]);
  const judged = (proof: Finding['proof'], note: string | null = null): Finding => ({
    ...finding,
    proof,
    repro: { ...repro, after: after.outcome, before: before.outcome, note },
  });
  const passedBefore = before.outcome.exitCode === 0;
  const { reading } = after;
  if (reading.kind === 'unclear') return judged('unproven', reading.why);
  if (reading.kind === 'load-defect' && !passedBefore) return judged('unproven', 'It fails to load on both sides.');
  const again = await repros.trial(repro, revisions.head, 2);
  if (again.reading.kind !== reading.kind) return judged('unproven', 'Its result changed on a second run.');
  if (reading.kind === 'clean') return judged('refuted');
  return judged(passedBefore ? 'regression' : 'reproduced');
}

/** The held findings whose repros fail on `tree`, or cannot run there. */
export async function stillFailing(held: Finding[], repros: ReproRunner, tree: TreeId): Promise<Finding[]> {
  const checked = held.map(async (finding): Promise<Finding[]> => {
    if (!finding.repro) return [];
    repros.parts.progress.step(`Running the held repro ${finding.id}`);
    const { reading, outcome } = await repros.trial(finding.repro, tree);
    if (outcome.exitCode === 0) return [];
    const note = reading.kind === 'unclear' ? reading.why : null;
    return [{ ...finding, held: true, repro: { ...finding.repro, after: outcome, note } }];
  });
  return (await Promise.all(checked)).flat();
}
