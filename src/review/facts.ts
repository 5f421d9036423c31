import type { Change } from '../change/change.ts';
import { maskChange } from '../change/mask.ts';
import { checkResult } from '../checks/commands/runner.ts';
import { type GuardHit, runGuards } from '../checks/guards/index.ts';
import { checkApp } from '../checks/probes/app.ts';
import { findWeakTests } from '../checks/probes/test-strength.ts';
import type { Finding } from '../core/finding.ts';
import type { CheckResult, PageProblem } from '../core/report.ts';
import { Code } from './code.ts';
import { guardFinding } from './findings.ts';
import type { Plan } from './plan.ts';
import type { ReviewRequest, Services } from './types.ts';

/** What can be learnt about a change with no model. */
export interface Facts {
  checks: CheckResult[];
  findings: Finding[];
  passesOnOldCode: string | null;
  /** Null where no app was started. */
  problems: PageProblem[] | null;
}

export function codeUnderReview(change: Change, { trees, masker }: Services): Code {
  return new Code(change.files, filesOf(change, trees), masker);
}

function filesOf({ revisions }: Change, trees: Services['trees']): ConstructorParameters<typeof Code>[1] {
  return revisions && trees ? { base: trees.files(revisions.base), head: trees.files(revisions.head) } : null;
}

function secretHit({ path, line, kind }: Plan['secrets'][number]): GuardHit {
  return {
    rule: 'secret-added',
    path,
    line,
    side: 'new',
    severity: 'critical',
    category: 'security',
    title: `The change adds a secret (${kind})`,
    detail: 'Take it out of the code, and revoke it if it is real. Its value was not sent to any model.',
  };
}

async function guardFindings(request: ReviewRequest, plan: Plan, services: Services): Promise<Finding[]> {
  const { settings, trees, masker } = services;
  async function guard(change: Change, author: 'person' | 'generator'): Promise<Finding[]> {
    const hits = await runGuards({
      files: change.files.filter((file) => !plan.skipped.has(file.path)),
      revisions: filesOf(change, trees),
      author,
      allowTestChanges: request.round?.allowTestChanges ?? false,
      disabled: Object.keys(settings.guards).filter((rule) => settings.guards[rule] === false),
      criteriaPaths: [...request.criteria, ...request.requirements].map(({ name }) => name),
    });
    const code = codeUnderReview(change, services);
    return hits.map((hit) =>
      guardFinding(
        { ...hit, title: masker.hideKnown(hit.title), detail: masker.hideKnown(hit.detail) },
        code.at(hit.path, hit.line, hit.side),
      ),
    );
  }

  const whole = { ...request.change, files: plan.files };
  const generated = request.round?.generated;
  if (!generated) return guard(whole, 'person');
  if (generated.revisions?.base === whole.revisions?.base) return guard(whole, 'generator');
  const strict = await guard({ ...generated, files: (await maskChange(generated.files, masker)).files }, 'generator');
  const lenient = await guard(whole, 'person');
  return [...strict, ...lenient.filter(({ id }) => !strict.some((finding) => finding.id === id))];
}

export async function gatherFacts(request: ReviewRequest, plan: Plan, services: Services): Promise<Facts> {
  const { settings, trees, execution, masker, progress } = services;
  const { revisions } = request.change;
  const code = codeUnderReview({ ...request.change, files: plan.files }, services);
  const hits = plan.secrets.map(secretHit);
  const facts: Facts = { checks: [], findings: [], passesOnOldCode: null, problems: null };

  if (revisions && trees && execution) {
    facts.checks = await execution.checks.judge(request.checks, revisions);
    const inputs = { files: plan.files, revisions, checks: request.checks, results: facts.checks, trees };
    const weak =
      settings.guards['tests-pass-before'] !== false && (await findWeakTests({ ...inputs, runner: execution.checks }));
    if (weak) {
      hits.push(weak.hit);
      facts.passesOnOldCode = weak.check;
    }
    if (execution.app) {
      progress.step(`Starting the app: ${execution.app.command}`);
      const { check, problems } = await checkApp(execution.app, revisions.head, masker);
      facts.checks.push(check);
      facts.problems = problems;
    }
  } else {
    const note = 'The diff could not be placed in a repository, so there is no code to run it on.';
    const app = execution?.app ? [{ name: 'app', command: execution.app.command }] : [];
    facts.checks = [...request.checks, ...app].map((check) => checkResult({ ...check, status: 'not-run', note }));
  }

  // A loop may have run a check before the change's secrets were known.
  facts.checks = [...facts.checks, ...request.supplied].map((check) => ({
    ...check,
    output: masker.hideKnown(check.output),
  }));
  facts.findings = [
    ...(await guardFindings(request, plan, services)),
    ...hits
      .filter(({ rule }) => settings.guards[rule] !== false)
      .map((hit) => guardFinding(hit, code.at(hit.path, hit.line, hit.side))),
  ];
  return facts;
}
