import { commandFromRoot } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import type { TreeId } from '../../git/types.ts';
import type { CommandResult, Sandbox } from '../../sandbox/types.ts';
import type { CheckResultStore, StoredResult } from '../../store/check-results.ts';
import type { Check } from './check.ts';

/** What is remembered: a pass, or that new tests fail on the old code, as they should, or hang there. */
type Fact = 'passes' | 'fails-as-expected' | 'hangs';

/** What is known of one check on one tree. */
export interface MemoryEntry {
  known: StoredResult | null;
  remember(result: Pick<StoredResult, 'output' | 'seconds'> & Pick<CommandResult, 'ignoresGit'>): void;
  forget(): Promise<void>;
}

/** Remembers checks across runs, by all that they can see. */
export class CheckMemory {
  constructor(
    private readonly store: CheckResultStore,
    private readonly options: { sandbox(): Promise<Sandbox>; timeoutSeconds: number; isOn: boolean },
  ) {}

  /** Ask before the check runs, so that its result is never put down to something that was installed meanwhile. */
  async entry(fact: Fact, check: Check, tree: TreeId): Promise<MemoryEntry> {
    const { store } = this;
    const place = this.options.isOn ? await this.placeOf(fact, check, tree) : null;
    const stored = place && store.get(place.key);
    return {
      known: stored && (stored.git ?? place.git) === place.git ? stored : null,
      remember: ({ ignoresGit, ...result }) => {
        if (place) store.set(place.key, { ...result, git: ignoresGit ? undefined : place.git });
      },
      // Also with --no-cache: a failure that the user has seen must not give way to an older pass.
      forget: async () => {
        const outdated = place ?? (store.isEmpty() ? null : await this.placeOf(fact, check, tree));
        if (outdated) store.delete(outdated.key);
      },
    };
  }

  /** Whether the check had excused tests when it last ran, on any code. That decides only how it is run first. */
  wasExcused(check: Check): boolean {
    return this.options.isOn && this.store.get(excusedKey(check)) !== null;
  }

  noteExcused(check: Check, isExcused: boolean): void {
    if (!isExcused) this.store.delete(excusedKey(check));
    else if (this.options.isOn) this.store.set(excusedKey(check), { output: '' });
  }

  private async placeOf(fact: Fact, check: Check, tree: TreeId): Promise<{ key: string; git: string } | null> {
    const seen = await (await this.options.sandbox()).fingerprint(tree);
    const how = [check.kind ?? 'command', commandFromRoot(check), `${this.options.timeoutSeconds}`];
    return seen && { key: digest(fact, seen.files, ...how), git: seen.git };
  }
}

const excusedKey = (check: Check): string => digest('excused', commandFromRoot(check));
