import type { AppSession } from '../../browser/app.ts';
import type { FileChange } from '../../core/diff.ts';
import type { Repro } from '../../core/finding.ts';
import type { Progress } from '../../core/progress.ts';
import type { CheckResult, PageProblem } from '../../core/report.ts';
import type { Tool } from '../../core/tool.ts';
import type { Project, Revisions, TreeId, Trees } from '../../git/types.ts';
import type { Settings } from '../../rules/settings.ts';
import type { Sandbox } from '../../sandbox/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import type { Cause } from '../commands/cause.ts';
import type { Check } from '../commands/check.ts';
import type { CheckRunner } from '../commands/runner.ts';
import type { GuardHit } from '../guards/index.ts';

/** The means to run a project's code. The sandbox opens on first use. */
export interface Execution {
  project: Project;
  checks: CheckRunner;
  sandbox(): Promise<Sandbox>;
  app: App | null;
  /** What a clean copy lacks, if a check's output shows that. */
  causeOf(result: CheckResult, tree: TreeId): Promise<Cause | null>;
}

/** The project's web app, with a browser to try it in. */
export interface App {
  command: string;
  url: string;
  start(tree: TreeId): Promise<{ session: AppSession } | { failure: string }>;
  tools(session: () => Promise<AppSession>): Promise<Tool[]>;
}

export interface ProbeInput {
  files: FileChange[];
  revisions: Revisions;
  checks: Check[];
  /** What `checks` give on the change. They may still be running. */
  results: Promise<CheckResult[]>;
  /** The repros that earlier reviews proved, which the change may have kept as tests. */
  provenRepros(): Promise<Repro[]>;
  execution: Execution;
  settings: Settings;
  trees: Trees;
  masker: Masker;
  progress: Progress;
}

export interface ProbeResult {
  hits?: GuardHit[];
  checks?: CheckResult[];
  /** Sentences for the reviewer. They may say only what was run and what happened. */
  observations?: string[];
  /** For the report. */
  notes?: string[];
  problems?: PageProblem[];
}

/** Learns something about a change by running it, with no model. */
export type Probe = (input: ProbeInput) => Promise<ProbeResult>;
