import { commandFromRoot } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import type { TreeId } from '../../git/types.ts';
import type { Sandbox } from '../../sandbox/types.ts';
import type { CheckResultStore, StoredResult } from '../../store/check-results.ts';
import type { Check } from './check.ts';

/** What is remembered: a pass, or that new tests fail on the old code, as they should. */
type Fact = 'passes' | 'fails-as-expected';

/** What is known of one check on one tree. */
export interface MemoryEntry {
  known: StoredResult | null;
  remember(result: Omit<StoredResult, 'savedAt'>): void;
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
    const key = this.options.isOn ? await this.keyOf(fact, check, tree) : null;
    return {
      known: key ? store.get(key) : null,
      remember: (result) => {
        if (key) store.set(key, result);
      },
      // Also with --no-cache: a failure that the user has seen must not give way to an older pass.
      forget: async () => {
        const outdated = key ?? (store.isEmpty() ? null : await this.keyOf(fact, check, tree));
        if (outdated) store.delete(outdated);
      },
    };
  }

  private async keyOf(fact: Fact, check: Check, tree: TreeId): Promise<string | null> {
    const seen = await (await this.options.sandbox()).fingerprint(tree);
    return (
      seen && digest(fact, seen, check.kind ?? 'command', commandFromRoot(check), `${this.options.timeoutSeconds}`)
    );
  }
}
