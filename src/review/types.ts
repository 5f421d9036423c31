import type { Change } from '../change/change.ts';
import type { Check } from '../checks/commands/runner.ts';
import type { Execution } from '../checks/probes/probe.ts';
import type { FileChange } from '../core/diff.ts';
import type { Finding } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import type { CheckResult, Report } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import type { Trees } from '../git/types.ts';
import type { Models } from '../model/models.ts';
import type { Document } from '../rules/criteria.ts';
import type { Policy } from '../rules/load.ts';
import type { Settings } from '../rules/settings.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Cache } from '../store/cache.ts';
import type { ReproRunner } from './repro-runner.ts';

/** What lasts for a whole run, however many reviews it has. */
export interface Services {
  readonly settings: Settings;
  /** Null outside a repository. */
  readonly trees: Trees | null;
  /** Null outside a repository, and with --no-exec. */
  readonly execution: Execution | null;
  /** Null where nothing that a reviewer wrote may run. */
  repros(): Promise<ReproRunner | null>;
  readonly models: Models;
  readonly cache: Cache | null;
  readonly masker: Masker;
  readonly progress: Progress;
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
  /** Proven in a loop's earlier rounds. Their repros run again, and no reviewer is told of them. */
  held?: Finding[];
  /** The share of the change that a generator wrote, which the guards judge more strictly. */
  generated?: Change;
  /** Calibration's comparison, in which the reviewer is addressed as the author. */
  isSelfReview?: boolean;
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
