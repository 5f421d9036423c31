import * as z from 'zod';
import type { FileChange } from '../core/diff.ts';
import { type Finding, isProven } from '../core/finding.ts';
import { NO_USAGE } from '../core/report.ts';
import { digest } from '../core/text.ts';
import type { Revisions } from '../git/types.ts';
import type { Dismissal } from '../rules/dismissals.ts';
import type { Cache } from '../store/cache.ts';
import { examine } from './evidence.ts';
import { applyDismissals, reviewerFinding } from './findings.ts';
import type { Imports } from './imports.ts';
import type { PacketSource } from './packet.ts';
import type { ReviewedPart } from './parts.ts';
import type { ReviewerSetup } from './reviewer.ts';
import { fileRead, Lookup, lookupsHold, noActivity } from './reviewer-tools.ts';
import { Submission } from './submission.ts';

const LastReview = z.object({
  /** A digest of the trees and the test output, where the review was itself a follow-up. */
  state: z.string().nullable(),
  trees: z.string(),
  patches: z.record(z.string(), z.string()),
  /** For each file, a digest of its content and of the files that it imports. */
  contents: z.record(z.string(), z.string()).default({}),
  parts: z.array(
    z.object({
      paths: z.array(z.string()),
      lookups: z.array(Lookup),
      submission: Submission,
      isPartial: z.boolean(),
      fallbackModel: z.string().optional(),
    }),
  ),
});
type LastReview = z.infer<typeof LastReview>;

function patchDigest({ status, oldPath, hunks }: FileChange): string {
  return digest(
    JSON.stringify([
      status,
      oldPath,
      hunks.map(({ oldStart, lines }) => [oldStart, ...lines.map(({ kind, text }) => kind[0] + text)]),
    ]),
  );
}

/** Keeps the last complete review, so that the next one asks only about what has changed since. */
export class FollowUp {
  private readonly patches: Record<string, string>;
  private readonly contents: Record<string, string>;
  private readonly trees: string;

  constructor(
    private readonly cache: Cache,
    /** Digests of all that voids the whole review, and of that with the test output. */
    private readonly keys: { standard: string; context: string },
    private readonly source: PacketSource,
    private readonly setup: ReviewerSetup,
    code: { revisions: Revisions; imports: Imports },
  ) {
    this.patches = Object.fromEntries(source.files.map((file) => [file.path, patchDigest(file)]));
    this.contents = code.imports.byFile;
    this.trees = JSON.stringify(code.revisions);
  }

  /** The earlier reviewers' word on the files that need no new one. Their findings are proven afresh. */
  async recall(dismissals: Dismissal[]): Promise<ReviewedPart[]> {
    const last = this.cache.get(`last-${this.keys.standard}`, LastReview);
    const isSame = last?.trees === this.trees;
    // A plain rerun of a whole review is served by the cache of its parts.
    if (!last || (isSame && last.state !== this.keys.context)) return [];
    if (last.parts.some(({ fallbackModel }) => fallbackModel && fallbackModel !== this.setup.fallbackModel)) return [];
    // The rest was judged together with a file that has left the change, and may have relied on it.
    if (Object.keys(last.patches).some((path) => !(path in this.patches))) return [];
    const changed = Object.keys(this.patches).filter((path) => last.patches[path] !== this.patches[path]);
    const affected = Object.keys(this.contents).filter((path) => last.contents[path] !== this.contents[path]);
    const due = new Set([...changed, ...affected]);

    const recalled = [];
    for (const part of last.parts) {
      const { paths, lookups } = part;
      const readsChanged = lookups.some((lookup) => changed.includes(fileRead(lookup) ?? ''));
      if (readsChanged || !(await lookupsHold(lookups, this.setup.access))) for (const path of paths) due.add(path);
      const { claims } = await examine(part.submission, this.setup.code, 'any');
      const judged = [];
      for (const placed of paths.every((path) => due.has(path)) ? [] : claims) {
        const { path } = placed.place;
        if (paths.includes(path) && due.has(path)) continue;
        const finding = await this.setup.prove(reviewerFinding(placed));
        const isOpinion = finding.proof === 'unproven' && applyDismissals([finding], dismissals)[0]?.dismissed === null;
        // An opinion on a file outside the part is that of the whole part's reviewer.
        if (isOpinion && !isSame) for (const each of paths.includes(path) ? [path] : paths) due.add(each);
        else if (isSame || isProven(finding) || finding.proof === 'unproven')
          judged.push({ claim: placed.claim, finding });
      }
      recalled.push({ ...part, judged });
    }

    return recalled.flatMap(({ paths, lookups, submission, judged, ...part }): ReviewedPart[] => {
      const files = this.source.files.filter(
        ({ path }) => paths.includes(path) && !due.has(path) && !this.source.skipped.has(path),
      );
      const findings: Finding[] = judged.map(({ finding }) => finding);
      // The changed files may now meet what was unmet.
      const requirements = submission.requirements.filter(({ status }) => isSame || status !== 'unmet');
      const kept = { ...submission, requirements, findings: judged.map(({ claim }) => claim) };
      const isPartial = part.isPartial || files.length < paths.length;
      const activity = { ...noActivity(), lookups };
      const unsent = { failure: null, usage: NO_USAGE, packet: null, cached: true, isCarried: true };
      return files.length > 0
        ? [{ ...unsent, files, findings, submission: kept, activity, isPartial, fallbackModel: part.fallbackModel }]
        : [];
    });
  }

  keep(reviewed: ReviewedPart[]): void {
    if (reviewed.some(({ failure }) => failure)) return;
    const parts = reviewed.flatMap(({ files, activity, submission, isPartial = false, fallbackModel }) => {
      // A new file changes a listing, and says nothing about the files that were reviewed.
      const lookups = activity.lookups.filter(({ tool }) => tool !== 'list_files');
      return submission && files.length > 0
        ? { paths: files.map(({ path }) => path), lookups, submission, isPartial, fallbackModel }
        : [];
    });
    const state = reviewed.some(({ isCarried }) => isCarried) ? this.keys.context : null;
    this.cache.set(`last-${this.keys.standard}`, {
      state,
      trees: this.trees,
      patches: this.patches,
      contents: this.contents,
      parts,
    } satisfies LastReview);
  }
}
