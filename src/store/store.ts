import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Env, homeOf } from '../core/environment.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { readIfThere } from '../core/files.ts';
import { entriesOf } from '../core/paths.ts';
import type { Progress } from '../core/progress.ts';
import { patchOf, RoundMaterial, Run } from '../core/run.ts';
import { entriesIn, evict, readStored, writePrivately } from './files.ts';

/** What sreview keeps between runs, for one repository or, outside any, for the user. */
export class Store {
  readonly folder: string;
  readonly runs: RunStore;
  private hasWarned = false;

  constructor(
    gitCommonDir: string | undefined,
    env: Env,
    private readonly progress: Progress,
  ) {
    this.folder = join(gitCommonDir ?? (env.XDG_STATE_HOME || join(homeOf(env), '.local', 'state')), 'sreview');
    this.runs = new RunStore(join(this.folder, 'runs'));
  }

  /** False if the write failed. A store that cannot be written must not cost the user the result. */
  tryWrite(write: (runs: RunStore) => void): boolean {
    try {
      write(this.runs);
      return true;
    } catch (error) {
      if (!this.hasWarned) this.progress.warn(`The run could not be stored: ${messageOf(error)}`);
      this.hasWarned = true;
      return false;
    }
  }
}

const LIMITS = { entries: 100, bytes: 200 * 2 ** 20 };
const RECORD = 'run.json';
/** Marks a run whose patch exists nowhere else, so that eviction need not read every record. */
const UNAPPLIED = 'unapplied';

/** Ids sort by age. */
export function newRunId(): string {
  return `${Date.now().toString(36)}${randomBytes(2).toString('hex')}`;
}

/** One folder for each run: its record, and beside it the trees, each round's material and the screenshots. */
export class RunStore {
  constructor(private readonly folder: string) {}

  save(run: Run): void {
    const marker = join(this.folder, run.id, UNAPPLIED);
    const unapplied = run.kind !== 'review' && !run.result.applied && patchOf(run) !== null;
    if (unapplied) writePrivately(marker, '');
    this.attach(run.id, RECORD, JSON.stringify(run));
    if (!unapplied) rmSync(marker, { force: true });
    this.evictOld();
  }

  attach(id: string, name: string, content: string | Uint8Array): void {
    writePrivately(join(this.folder, id, name), content);
  }

  attachment(id: string, name: string): Buffer | null {
    return readIfThere(this.pathOf(id, name));
  }

  pathOf(id: string, name: string): string {
    return join(this.folder, id, basename(name));
  }

  saveMaterial(id: string, round: number, material: RoundMaterial): void {
    this.attach(id, `round-${round}.json`, JSON.stringify(material));
  }

  material(id: string, round: number): RoundMaterial | null {
    return readStored(this.pathOf(id, `round-${round}.json`), RoundMaterial);
  }

  /** Newest first, read one at a time. Damaged records are passed over. */
  *all(): Generator<Run> {
    for (const id of this.ids().sort().reverse()) {
      const run = readStored(this.pathOf(id, RECORD), Run);
      if (run) yield run;
    }
  }

  /** Whether any run's id begins so. */
  has(id: string): boolean {
    return this.ids().some((name) => name.startsWith(id));
  }

  /** By id or its unique beginning; with none, the newest. */
  find(id?: string): Run {
    if (id === undefined) {
      const [newest] = this.all();
      if (newest) return newest;
      throw new UsageError(
        'unusable-run',
        'There are no runs here yet.',
        'Start one with `sreview review` or `sreview loop`.',
      );
    }
    const [match, ...others] = this.ids().filter((name) => name.startsWith(id));
    if (match === undefined || others.length > 0) {
      const cause = match ? `Several runs begin with "${id}".` : `There is no run "${id}".`;
      throw new UsageError('unusable-run', cause, 'List them with `sreview runs`.');
    }
    const run = readStored(this.pathOf(match, RECORD), Run);
    if (run) return run;
    throw new UsageError(
      'unusable-run',
      `Run ${match} is damaged, or was stored by a newer sreview.`,
      `Upgrade sreview, or look at its files in ${join(this.folder, match)}.`,
    );
  }

  private ids(): string[] {
    return entriesOf(this.folder).map(({ name }) => name);
  }

  private evictOld(): void {
    const evictable = entriesIn(this.folder)
      .filter((run) => !existsSync(join(run.path, UNAPPLIED)))
      .map((run) => ({ ...run, bytes: entriesIn(run.path).reduce((sum, file) => sum + file.bytes, 0) }));
    evict(evictable, LIMITS);
  }
}
