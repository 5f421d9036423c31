import { basename } from 'node:path';
import { type Change, selectedFiles } from '../change/change.ts';
import { type Check, checkResult, checksConcerning, checksOf } from '../checks/commands/check.ts';
import { setupWarnings } from '../checks/commands/setup-warnings.ts';
import type { Execution } from '../checks/probes/probe.ts';
import { type FileChange, touchedPaths } from '../core/diff.ts';
import { encodingNote, readDocument } from '../core/encoding.ts';
import { readNamedFile } from '../core/files.ts';
import type { Finding } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import type { CheckResult, Report } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { digest } from '../core/text.ts';
import type { TreeId, Trees } from '../git/types.ts';
import type { Models } from '../model/models.ts';
import type { Document } from '../rules/criteria.ts';
import { criteriaFor } from '../rules/discovery.ts';
import type { Policy, Rules } from '../rules/load.ts';
import { protectedAmong } from '../rules/protected.ts';
import { reviewerModel, type Settings } from '../rules/settings.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Cache } from '../store/cache.ts';
import type { OpenFindingStore } from '../store/open-findings.ts';
import { presentOutput } from '../tools/command-output.ts';
import type { Surroundings } from '../tools/workspace.ts';
import { Prover } from './proof/prover.ts';
import type { ReproRunner } from './proof/runner.ts';

/** What lasts for a whole run, however many reviews it has. */
export interface Services {
  readonly settings: Settings;
  /** Null outside a repository. */
  readonly trees: Trees | null;
  /** Null outside a repository, and with --no-exec. */
  readonly execution: Execution | null;
  /** Null where nothing that a reviewer wrote may run. */
  repros(): Promise<ReproRunner | null>;
  /** Null outside a repository. */
  readonly surroundings: Surroundings | null;
  readonly models: Models;
  readonly cache: Cache | null;
  /** Null outside a repository. */
  readonly openFindings: OpenFindingStore | null;
  /** The findings of the stored runs. No reviewer is told of them. */
  pastFindings(): Finding[];
  readonly masker: Masker;
  readonly progress: Progress;
}

export interface ReviewRequest {
  id: string;
  change: Change;
  criteria: Document[];
  requirements: Document[];
  /** The tag of the language for the reviewer's prose. */
  language?: string | undefined;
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
  /** A coding agent wrote the whole change. No reviewer is told. */
  isByAgent?: boolean;
  /** The rule files that were read, which no fix may touch. */
  ruleFiles?: string[];
  /** Calibration's comparison, in which the reviewer is addressed as the author. */
  isSelfReview?: boolean;
  /** Asks new reviewers even where the cache has an answer. */
  fresh?: boolean;
  /** Asks about every file, even where only some have changed since the last review. */
  isWhole?: boolean;
}

export interface Review {
  report: Report;
  packets: Packet[];
  /** The change, masked. */
  files: FileChange[];
  screenshots: Map<string, Buffer>;
}

/** A request to review a change by these rules. */
export async function requestFor(id: string, change: Change, context: Rules & Services): Promise<ReviewRequest> {
  const { ruleFiles, settings, policy, requirements, masker } = context;
  const paths = touchedPaths(selectedFiles(change));
  const { criteria, notes } = await criteriaFor(ruleFiles, paths, context.criteria);
  const all = checksOf(settings);
  // A merge brings in code that its own diff does not show.
  const checks = change.hasMerge ? all : checksConcerning(all, paths);
  const unconcerned = settings.exec ? all.filter((check) => !checks.includes(check)).map(({ name }) => name) : [];
  const leftOut = !settings.exec && (checks.length > 0 || settings.app.start !== undefined);
  const outputs = settings.testOutput.map((file) => ({ file, bytes: readNamedFile(file, '--test-output') }));
  const misdecoded = [
    ...[...criteria, ...requirements].flatMap(({ note }) => note ?? []),
    ...outputs.flatMap(({ file, bytes }) => encodingNote(basename(file), bytes) ?? []),
  ];
  // Said now as well as in the report, so that the user can stop before a model is paid.
  for (const note of misdecoded) context.progress.warn(note);
  return {
    id,
    change,
    criteria,
    requirements: requirements.filter(({ text }) => text !== ''),
    language: settings.language,
    checks: settings.exec ? checks : [],
    supplied: await Promise.all(outputs.map(({ file, bytes }) => readTestOutput(file, bytes, masker))),
    policy,
    model: settings.useModel ? reviewerModel(settings, 0) : null,
    useTools: settings.tools,
    isByAgent: context.trust === 'agent',
    ruleFiles: [...ruleFiles.paths],
    notes: [
      ...(await notesOnAim(context)),
      ...ruleFiles.notes(),
      ...setupWarnings(settings, context.execution?.project ?? null, paths).map(
        ({ problem, remedy }) => `${problem} ${remedy}`,
      ),
      ...(unconcerned.length > 0
        ? [
            `Not run, since no ${change.selection ? 'reviewed' : 'changed'} file matches their "paths": ${unconcerned.join(', ')}.`,
          ]
        : []),
      ...misdecoded,
      ...notes,
      ...(leftOut ? ['The configured checks were not run, because of --no-exec.'] : []),
    ],
  };
}

async function notesOnAim({ settings, requirements, masker }: Rules & Services): Promise<string[]> {
  const source = settings.requirementsFrom === 'pr' ? "the pull request's title and body" : 'the commit messages';
  return [
    ...(requirements.some(({ isByAuthor, text }) => isByAuthor && text !== '')
      ? [`The reviewer was given the author's own words as requirements: ${source}.`]
      : []),
    ...(settings.useModel ? await Promise.all(settings.focus.map((text) => masker.mask(`Focus: ${text}`))) : []),
  ];
}

async function readTestOutput(file: string, bytes: Buffer, masker: Masker): Promise<CheckResult> {
  const text = readDocument(bytes);
  const output = await presentOutput({ exitCode: null, output: text, timedOut: false }, 0, masker);
  return checkResult({ kind: 'supplied', name: basename(file), command: '', status: 'supplied', output });
}

/** A digest of the rules that a review goes by. The policy is left out, since a stored report can be judged by it anew. */
export function rulesDigest(request: ReviewRequest, settings: Settings): string {
  const { guards, knownFailing, oldFailures, reviewers } = settings;
  const { criteria, change, requirements } = request;
  // A review of some paths, or one that heard the author, is not the review that a hook asks for.
  const aim = [...(change.selection?.paths ?? []), ...requirements.filter(({ isByAuthor }) => isByAuthor)];
  const unlessDefault = [reviewers > 1 && reviewers, oldFailures === 'excuse' && oldFailures].filter(Boolean);
  return digest(JSON.stringify([criteria, guards, knownFailing, ...unlessDefault, ...aim]));
}

/** A prover for changes from `base`. Null outside a repository. */
export async function openProver(
  services: Services,
  { checks, ruleFiles = [] }: Pick<ReviewRequest, 'checks' | 'ruleFiles'>,
  base: TreeId,
  alsoChanged: string[] = [],
): Promise<Prover | null> {
  const { trees, masker, settings } = services;
  const protection = { globs: settings.protect, ruleFiles };
  const context = {
    masker,
    checks,
    base,
    alsoChanged,
    protectedAmong: (paths: string[]) => protectedAmong(paths, protection),
  };
  return trees && new Prover({ ...context, trees, repros: await services.repros() });
}
