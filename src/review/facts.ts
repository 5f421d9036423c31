import { withoutAllowed } from '../change/allowed-secrets.ts';
import type { Change } from '../change/change.ts';
import { isProgramPath, languageOf } from '../change/file-kinds.ts';
import { type AddedSecret, maskChange } from '../change/mask.ts';
import { hidesCode, skipReasons } from '../change/skip.ts';
import { checkResult } from '../checks/commands/check.ts';
import { KNOWN_FAILING_ADVICE } from '../checks/commands/excuse.ts';
import { type GuardHit, runGuards } from '../checks/guards/index.ts';
import { probeApp } from '../checks/probes/app.ts';
import type { Execution, Probe, ProbeResult } from '../checks/probes/probe.ts';
import { probeTestStrength } from '../checks/probes/test-strength.ts';
import { type Finding, isProven, type Repro } from '../core/finding.ts';
import { isNotebook } from '../core/notebook/cells.ts';
import type { CheckResult, PageProblem } from '../core/report.ts';
import type { Files, TreeId, Trees } from '../git/types.ts';
import type { Document } from '../rules/criteria.ts';
import { DISMISSALS_FILE } from '../rules/dismissals.ts';
import { installedTools } from '../sandbox/installed-tools.ts';
import type { Masker } from '../secrets/masker.ts';
import { guardFinding } from './findings.ts';
import type { PacketSource } from './packet.ts';
import { Code } from './quotes.ts';
import type { ReviewRequest, Services } from './request.ts';

const HIDDEN_CODE = 'source code that git takes for binary, so it could not be read';
const LEFT_OUT = 'outside the paths to review';
const ENCRYPTED = 'encrypted by git-crypt, so no model may read it. To go without, list it under "ignore"';

export interface Plan
  extends Pick<
    PacketSource,
    'files' | 'skipped' | 'contextWindow' | 'criteria' | 'requirements' | 'language' | 'paths'
  > {
  /** Among `skipped`, the files that should have been read. */
  unreadable: Set<string>;
  code: Code;
  secrets: AddedSecret[];
}

function filesOf({ revisions }: Change, trees: Trees | null): { base: Files; head: Files } | null {
  return revisions && trees ? { base: trees.files(revisions.base), head: trees.files(revisions.head) } : null;
}

function maskDocuments(documents: Document[], masker: Masker): Promise<Document[]> {
  return Promise.all(
    documents.map(async ({ name, text, isByAuthor }) => ({ name, text: await masker.mask(text), isByAuthor })),
  );
}

/** Masks what will be sent, and decides what will not be. */
export async function planReview(request: ReviewRequest, { settings, trees, masker }: Services): Promise<Plan> {
  const { change } = request;
  const revisions = filesOf(change, trees);
  const readBefore = async (path: string): Promise<Buffer | null> => (await revisions?.base.read(path)) ?? null;
  const [{ files, added }, skipped] = await Promise.all([
    maskChange(change.files, masker),
    skipReasons(change.files, {
      ignore: settings.ignore,
      readBefore,
      byGenerator: new Set(request.generated?.files.map(({ path }) => path)),
      isByAgent: request.isByAgent,
    }),
  ]);
  for (const path of change.selection?.leftOut ?? []) if (!skipped.has(path)) skipped.set(path, LEFT_OUT);
  const unreadable = new Set(
    files.filter((file) => !skipped.has(file.path) && hidesCode(file)).map(({ path }) => path),
  );
  for (const path of unreadable)
    skipped.set(path, (await revisions?.head.read(path))?.indexOf('\0GITCRYPT\0') === 0 ? ENCRYPTED : HIDDEN_CODE);
  for (const { path } of files)
    if (path === DISMISSALS_FILE) skipped.set(path, 'dismissals, which no reviewer is shown');
  return {
    files,
    skipped,
    contextWindow: settings.contextWindow,
    language: request.language,
    paths: change.selection?.paths,
    unreadable,
    code: new Code(files, revisions, masker),
    secrets: await withoutAllowed(added, files, readBefore),
    criteria: await maskDocuments(request.criteria, masker),
    requirements: await maskDocuments(request.requirements, masker),
  };
}

export async function abilitiesFor(
  request: ReviewRequest,
  { execution, repros }: Services,
): Promise<PacketSource['abilities']> {
  const placed = request.change.revisions !== null;
  const look = placed && request.useTools;
  const prove = placed && Boolean(await repros());
  const programs = request.change.files
    .map(({ path }) => path)
    .filter((path) => isProgramPath(path) || isNotebook(path));
  const javaScript = programs.filter((path) => languageOf(path) === 'javascript');
  const files = { javaScript, hasOther: programs.length > javaScript.length };
  const installed = prove && execution ? await installedTools(await execution.sandbox(), execution.project, files) : [];
  return { look, prove, installed, appUrl: (look && prove && execution?.app?.url) || null };
}

const PROBES: Probe[] = [probeTestStrength, probeApp];

/** What can be learnt about a change with no model. */
export interface Facts {
  checks: CheckResult[];
  findings: Finding[];
  observations: string[];
  /** Null where no app was started. */
  problems: PageProblem[] | null;
}

function secretHit({ path, line, kind, mask }: AddedSecret): GuardHit {
  return {
    rule: 'secret-added',
    path,
    line,
    side: 'new',
    severity: 'critical',
    category: 'security',
    title: `The change adds a secret (${kind})`,
    detail:
      'Take it out of the code, and revoke it if it is real. Its value was not sent to any model. If it is harmless, dismiss this finding: a comment such as gitleaks:allow counts only if it was there before the change.',
    // The line may be an output's, which the diff of cells does not have.
    ...(isNotebook(path) && { quote: mask, frame: [] }),
  };
}

export async function guardFindings(request: ReviewRequest, plan: Plan, services: Services): Promise<Finding[]> {
  const { settings, trees, masker } = services;
  async function guard(change: Change, author: 'person' | 'generator'): Promise<Finding[]> {
    const revisions = filesOf(change, trees);
    const hits = await runGuards({
      // A test may have moved to a file that the paths leave out, so the guards read those too.
      files: change.files.filter(({ path }) => !plan.skipped.has(path) || plan.skipped.get(path) === LEFT_OUT),
      revisions,
      author,
      allowTestChanges: Boolean(request.generated || request.isByAgent) && settings.allowTestChanges,
      disabled: Object.keys(settings.guards).filter((rule) => settings.guards[rule] === false),
      criteriaPaths: [...request.criteria, ...request.requirements]
        .filter(({ isCode }) => !isCode)
        .map(({ name }) => name),
    });
    const code = new Code(change.files, revisions, masker);
    // An agent's hook ignores an edit to a rule file, which may be the person's.
    const isIgnored = ({ path }: GuardHit): boolean => Boolean(request.isByAgent && request.ruleFiles?.includes(path));
    return hits.map((hit) =>
      guardFinding(
        {
          ...hit,
          severity: isIgnored(hit) ? 'minor' : hit.severity,
          title: masker.hideKnown(hit.title),
          detail: masker.hideKnown(hit.detail),
        },
        code,
      ),
    );
  }

  const whole = { ...request.change, files: plan.files };
  const { generated } = request;
  if (!generated) return guard(whole, request.isByAgent ? 'generator' : 'person');
  if (generated.revisions?.base === whole.revisions?.base) return guard(whole, 'generator');
  const strict = await guard({ ...generated, files: (await maskChange(generated.files, masker)).files }, 'generator');
  const lenient = await guard(whole, 'person');
  return [...strict, ...lenient.filter(({ id }) => !strict.some((finding) => finding.id === id))];
}

/** A check that is red for want of something that a copy lacks says nothing about the change, either way. */
async function unlessCopyIsAtFault(result: CheckResult, tree: TreeId, execution: Execution): Promise<CheckResult> {
  const cause = result.status === 'not-run' && result.exitCode === null ? null : await execution.causeOf(result, tree);
  // Where the check passed before, a refused connection is more likely the change's doing than the sandbox's.
  const isNew = result.status === 'failed' && !result.failedBefore;
  if (!cause) return result;
  const needsOutside = cause.kind === 'service' || cause.kind === 'network';
  if (isNew && cause.kind !== 'ignored-file') {
    const note = [result.note, `If it passes by hand, the sandbox is the cause. ${cause.advice}`];
    return needsOutside ? { ...result, note: note.filter(Boolean).join(' ') } : result;
  }
  const mayBeOld = needsOutside || (result.status === 'excused' && cause.kind === 'ignored-file');
  const known = mayBeOld ? KNOWN_FAILING_ADVICE : '';
  const { excusedTests: _, ...ran } = result;
  return {
    ...ran,
    status: 'not-run',
    failedBefore: null,
    note: `${cause.advice}${known}${cause.line ? ` It printed: ${cause.line}` : ''}`,
  };
}

async function reprosSoFar({ held = [] }: ReviewRequest, { openFindings, pastFindings }: Services): Promise<Repro[]> {
  const findings = [...held, ...((await openFindings?.all()) ?? []).map(({ finding }) => finding), ...pastFindings()];
  return findings
    .filter(isProven)
    .flatMap((finding) => [finding, ...(finding.twins ?? [])].flatMap(({ repro }) => repro ?? []));
}

export async function gatherFacts(request: ReviewRequest, plan: Plan, services: Services): Promise<Facts> {
  const { settings, trees, execution } = services;
  const { checks, change } = request;
  const { revisions } = change;
  const probed: ProbeResult[] = [{ hits: plan.secrets.map(secretHit) }];

  if (revisions && trees && execution) {
    const judged = await execution.checks.judge(checks, revisions);
    const results = await Promise.all(judged.map((result) => unlessCopyIsAtFault(result, revisions.head, execution)));
    probed.push({ checks: results });
    const provenRepros = (): Promise<Repro[]> => reprosSoFar(request, services);
    for (const probe of PROBES)
      probed.push(
        await probe({ ...services, trees, execution, files: plan.files, revisions, checks, results, provenRepros }),
      );
  } else {
    const note = 'The diff could not be placed in a repository, so there is no code to run it on.';
    const unrun = checks.map((check) => checkResult({ ...check, status: 'not-run', note }));
    const command = execution?.app?.command;
    if (command) unrun.push(checkResult({ kind: 'app', name: 'app', command, status: 'not-run', note }));
    probed.push({ checks: unrun });
  }

  const hits = probed.flatMap((result) => result.hits ?? []).filter(({ rule }) => settings.guards[rule] !== false);
  const findings = [
    ...(await guardFindings(request, plan, services)),
    ...hits.map((hit) => guardFinding(hit, plan.code)),
  ];
  return {
    checks: [...probed.flatMap((result) => result.checks ?? []), ...request.supplied],
    findings: findings.filter(({ path }) => !change.selection?.leftOut.has(path)),
    observations: probed.flatMap((result) => result.observations ?? []),
    problems: probed.find((result) => result.problems)?.problems ?? null,
  };
}
