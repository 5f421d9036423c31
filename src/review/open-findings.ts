import { selectedFiles } from '../change/change.ts';
import { isProgramPath } from '../change/file-kinds.ts';
import { once } from '../core/async.ts';
import { type FileChange, touchedPaths } from '../core/diff.ts';
import { messageOf, onTimeout } from '../core/errors.ts';
import { type Finding, isProven } from '../core/finding.ts';
import { shownText } from '../core/notebook/view.ts';
import type { Report } from '../core/report.ts';
import { digest, squeeze } from '../core/text.ts';
import type { Revisions, TreeId } from '../git/types.ts';
import type { KeptFinding } from '../store/open-findings.ts';
import { applyDismissals, isSameProof } from './findings.ts';
import { asHeld, type Prover } from './proof/prover.ts';
import type { Code } from './quotes.ts';
import type { ReviewRequest, Services } from './request.ts';

const NOTHING_RUNS =
  'This review runs no repro, as with --no-exec, no sandbox or a diff that does not fit the repository.';
const MAX_LINES = 400;
const MAX_STASHES = 20;

/** What became of the findings that earlier reviews of the same work proved. */
export interface Rechecked {
  open: Finding[];
  fixed: NonNullable<Report['fixed']>;
  gaps: string[];
}

const digestsOf = (lines: string[]): string[] => [
  ...new Set(lines.filter((line) => /\w/.test(line)).map((line) => digest(squeeze(line)).slice(0, 12))),
];

const addedBy = (files: FileChange[]): string[] =>
  digestsOf(
    files
      .flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines))
      .flatMap(({ kind, text }) => (kind === 'added' ? text : [])),
  );

const hasMostLines = ({ added }: KeptFinding, lines: Set<string>): boolean =>
  added.filter((line) => lines.has(line)).length * 2 > added.length;

/** Whether these edits may be the blocked one: they touch the cited file, or have its lines under another name. */
export function mayBringIn(kept: KeptFinding, files: FileChange[]): boolean {
  return touchedPaths(files).includes(kept.finding.path) || hasMostLines(kept, new Set(addedBy(files)));
}

/** The proven findings of earlier runs, as they bear on one change. No reviewer is told of them. */
export class OpenFindings {
  private addedLines: Set<string> | undefined;
  private readonly workingTree = once(async () => this.services.trees?.ofWorkingTree());

  constructor(
    private readonly request: ReviewRequest,
    private readonly services: Services,
  ) {}

  /** Those that the change may carry: it touches their files, or has their lines under another name. */
  async carried(): Promise<KeptFinding[]> {
    const all = (await this.services.openFindings?.all()) ?? [];
    const touched = new Set(touchedPaths(this.request.change.files));
    return all.filter((kept) => kept.paths.some((path) => touched.has(path)) || this.sharesLines(kept));
  }

  /** Runs their repros on the change. */
  async recheck(openProver: () => Promise<Prover | null>, code: Code): Promise<Rechecked> {
    const { held = [], change } = this.request;
    const result: Rechecked = { open: [], fixed: [], gaps: [] };
    const carried = (await this.carried()).filter(({ finding }) => !held.some((one) => isSameProof(one, finding)));
    const prover = carried.length > 0 && (await this.services.repros()) ? await openProver() : null;
    const judged = await Promise.all(
      carried.map(async (kept) => {
        const place = await this.placeOf(kept, code);
        const finding = { ...kept.finding, ...place, suggestion: place ? kept.finding.suggestion : null };
        const state = await this.stateOf({ ...kept, finding }, change.revisions, prover).catch(
          onTimeout((error) => ({ cannotRun: messageOf(error) })),
        );
        return { kept, finding, state };
      }),
    );

    const closed: KeptFinding[] = [];
    const unrunByCause = new Map<string, Finding[]>();
    for (const { kept, finding, state } of judged) {
      const { id, path, title } = finding;
      if (state === 'elsewhere') continue;
      if (state === 'fixed') {
        // The cited file's edit may only have been left out of this change.
        if (!this.touchesCode(finding) || (await this.leavesOut(kept))) continue;
        // A review of some paths leaves it to a later one to close a finding elsewhere, and to resolve its thread.
        if (change.selection && !touchedPaths(selectedFiles(change)).includes(path)) continue;
        if (!result.fixed.some((other) => other.id === id)) result.fixed.push({ id, path, title });
        closed.push({ ...kept, isOpen: false, fixedIn: change.revisions?.head ?? null });
      } else if ('open' in state) result.open.push(state.open);
      else if (applyDismissals([finding], this.request.policy.dismissals)[0]?.dismissed === null)
        unrunByCause.set(state.cannotRun, [...(unrunByCause.get(state.cannotRun) ?? []), finding]);
    }
    result.gaps = [...unrunByCause].map(([cause, findings]) => gapFor(findings, cause));
    // A generator's patch may never be applied.
    if (!this.request.generated) this.services.openFindings?.save(closed);
    return { ...result, fixed: result.fixed.filter(({ id }) => !result.open.some((open) => open.id === id)) };
  }

  /** Keeps a report's proven findings that block. */
  async keep({ id, findings }: Report): Promise<void> {
    const { openFindings: store } = this.services;
    const { change, generated } = this.request;
    const proven = findings.filter((finding) => finding.blocking && isProven(finding) && !(generated && finding.held));
    if (!store || !change.revisions || proven.length === 0) return;
    const [place, earlier] = [await store.place(), await this.carried()];
    const records: KeptFinding[] = [];
    for (const finding of proven) {
      const { path, repro, quote } = finding;
      const cited = change.files.filter((file) => file.path === path);
      const before = await this.linesIn(change.revisions.base, [path, ...touchedPaths(cited)]);
      const added = addedBy(cited.length > 0 ? cited : change.files).filter((line) => !before.has(line));
      const first = finding.held ? earlier.find((kept) => kept.finding.id === finding.id) : undefined;
      records.push({
        version: 1,
        finding,
        runId: first?.runId ?? id,
        ...place,
        // A range or a push may be of another branch than the one that is checked out.
        branch:
          added.length === 0 || (await this.isOnDisk(cited.length > 0 ? [path] : touchedPaths(change.files), added))
            ? place.branch
            : null,
        paths: [...new Set([path, ...touchedPaths(change.files), ...(first?.paths ?? [])])],
        added: added.slice(0, MAX_LINES),
        quoted: digestsOf(quote.split('\n')).filter((line) => added.includes(line)),
        wasThereBefore:
          first?.wasThereBefore ??
          (finding.proof === 'reproduced' &&
            squeeze(repro?.before?.output ?? '').includes(squeeze(repro?.expect ?? ''))),
        isOpen: !generated,
        fixedIn: null,
      });
    }
    store.save(records);
  }

  /** `elsewhere` means that this change is not the one to answer for it. */
  private async stateOf(
    kept: KeptFinding,
    revisions: Revisions | null,
    prover: Prover | null,
  ): Promise<'fixed' | 'elsewhere' | { open: Finding } | { cannotRun: string }> {
    const { finding, isOpen, fixedIn, wasThereBefore, quoted, added, paths } = kept;
    const branch = (await this.services.openFindings?.place())?.branch;
    const isAwaited = (isOpen || fixedIn === revisions?.head) && (kept.branch === branch || this.sharesLines(kept));
    const lines = quoted.length > 0 ? quoted : added;
    const inBase = revisions && (await this.linesIn(revisions.base, quoted.length > 0 ? [finding.path] : paths));
    const baseHasLines = lines.length > 0 && lines.every((line) => inBase?.has(line));
    if (!prover || !revisions) return isAwaited && isOpen && !baseHasLines ? { cannotRun: NOTHING_RUNS } : 'elsewhere';

    this.services.progress.step(`Running the repro of the open finding ${finding.id}`);
    // Another branch may touch the same files, and lack the very code that the repro calls.
    if (!isAwaited && !(await prover.shows(finding, revisions.head)) && !(await prover.regresses(finding, revisions)))
      return 'elsewhere';
    const remaining = await prover.remaining(finding, revisions.head);
    if (!remaining) return 'fixed';
    const goesByLines = wasThereBefore || finding.mutation;
    if (goesByLines ? baseHasLines : await prover.shows(finding, revisions.base)) return 'elsewhere';
    if (!remaining.cannotRun) return { open: asHeld(finding, remaining) };
    // A change to the blocked change's other files, such as its README, need not have the code that the repro calls.
    const isOwnWork =
      this.touches(finding.path) ||
      this.sharesLines(kept) ||
      !isAwaited ||
      (kept.branch !== null && !(await this.isStashed(kept)));
    return baseHasLines || !this.touchesCode(finding) || !isOwnWork ? 'elsewhere' : { cannotRun: remaining.note ?? '' };
  }

  /** Where the quoted code is now, if it is still there. */
  private async placeOf(kept: KeptFinding, code: Code): Promise<Awaited<ReturnType<Code['locate']>>> {
    const { path, quote, line, side } = kept.finding;
    const renamed = this.request.change.files.filter(
      (file) => file.status === 'added' && !kept.paths.includes(file.path),
    );
    for (const candidate of [path, ...touchedPaths(renamed)]) {
      const place = await code.locate({ path: candidate, quote, line });
      if (place?.side === side) return place;
    }
    return null;
  }

  /** Whether the blocked lines are in one of the user's latest stashes. */
  private async isStashed(kept: KeptFinding): Promise<boolean> {
    const project = this.services.execution?.project;
    if (!project) return false;
    const log = await project.repository.probe(['log', '-g', `-${MAX_STASHES}`, '--format=%H %P', 'refs/stash', '--']);
    // A stash's third parent holds the untracked files.
    const commits = (log ?? '').split('\n').flatMap((line) => line.split(' ').filter((_, at) => at === 0 || at === 3));
    for (const commit of commits.filter(Boolean)) {
      if (hasMostLines(kept, await this.linesIn(await project.trees.ofCommit(commit), [kept.finding.path])))
        return true;
    }
    return false;
  }

  private touches(path: string): boolean {
    return touchedPaths(this.request.change.files).includes(path);
  }

  /** Whether the blocked lines are in the user's files, though not in the code under review. */
  private async leavesOut({ finding: { path }, quoted, added }: KeptFinding): Promise<boolean> {
    const head = this.request.change.revisions?.head;
    if (!head || this.touches(path)) return false;
    const inHead = await this.linesIn(head, [path]);
    return this.isOnDisk(
      [path],
      (quoted.length > 0 ? quoted : added).filter((line) => !inHead.has(line)),
    );
  }

  private async isOnDisk(paths: string[], lines: string[]): Promise<boolean> {
    const tree = await this.workingTree();
    const found = tree ? await this.linesIn(tree, paths) : null;
    return lines.some((line) => found?.has(line));
  }

  private touchesCode(finding: Finding): boolean {
    return this.request.change.files.some(({ path }) => path === finding.path || isProgramPath(path));
  }

  private sharesLines(kept: KeptFinding): boolean {
    this.addedLines ??= new Set(addedBy(this.request.change.files));
    return hasMostLines(kept, this.addedLines);
  }

  private async linesIn(tree: TreeId, paths: string[]): Promise<Set<string>> {
    const contents = await Promise.all(paths.map((path) => this.services.trees?.files(tree).read(path)));
    return new Set(
      digestsOf(contents.flatMap((bytes, at) => (bytes ? shownText(paths[at] ?? '', bytes).split('\n') : []))),
    );
  }
}

function gapFor(findings: Finding[], cause: string): string {
  const named = findings.map(({ id, path, title }) => `${id} (${path}: ${title})`).join(', ');
  const [subject, id] =
    findings.length === 1 ? ['repro of the open finding', findings[0]?.id] : ['repros of the open findings', 'ID'];
  return `The ${subject} ${named} cannot run. ${cause} If a defect is gone: sreview dismiss ${id} --reason "…", or in CI --dismiss ${id}`;
}
