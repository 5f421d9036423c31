import { join } from 'node:path';
import { type Env, homeOf } from '../core/environment.ts';
import { messageOf } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import { RunStore } from './runs.ts';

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
