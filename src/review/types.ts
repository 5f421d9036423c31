import type { Change } from '../change/change.ts';
import type { Check, CheckRunner } from '../checks/commands/runner.ts';
import type { App } from '../checks/probes/app.ts';
import type { FileChange } from '../core/diff.ts';
import type { Finding } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import type { CheckResult, Report } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import type { Trees } from '../git/types.ts';
import type { Budget } from '../model/budget.ts';
import type { Provider } from '../model/types.ts';
import type { Document } from '../rules/criteria.ts';
import type { Settings } from '../rules/settings.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Cache } from '../store/cache.ts';
import type { ReproRunner } from './repro-runner.ts';
import type { Policy } from './verdict.ts';

/** The means of running a project's code. The functions open their part on first use. */
export interface Execution {
  checks: CheckRunner;
  runner(): Promise<Sandbox>;
  /** Null where nothing that a reviewer wrote may run. */
  repros(): Promise<ReproRunner | null>;
  app: App | null;
}

/** What lasts for a whole run, however many reviews it has. */
export interface Services {
  settings: Settings;
  /** Null outside a repository. */
  trees: Trees | null;
  /** Null outside a repository, and with --no-exec. */
  execution: Execution | null;
  provider(): Promise<Provider>;
  /** Tells one service from another, for the cache. */
  endpoint: string;
  budget: Budget;
  cache: Cache | null;
  masker: Masker;
  progress: Progress;
}

export interface ReviewRequest {
  id: string;
  change: Change;
  criteria: Document[];
  requirements: Document[];
  checks: Check[];
  /** Results from elsewhere: --test-output, or the contracts that a generator broke. */
  supplied: CheckResult[];
  policy: Policy;
  /** Null for --no-model. */
  model: string | null;
  useTools: boolean;
  notes: string[];
  /** Set in a loop's rounds. Neither part reaches a packet. */
  round?: {
    held: Finding[];
    /** The generator's own share of the change, which the guards hold to a stricter standard. */
    generated: Change;
    allowTestChanges: boolean;
  };
  /** Asks new reviewers even where the cache has an answer. */
  fresh?: boolean;
}

export interface Review {
  report: Report;
  packets: Packet[];
  /** The change, masked. */
  files: FileChange[];
  screenshots: Map<string, Buffer>;
}
