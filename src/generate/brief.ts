import { changeBetween } from '../change/change.ts';
import { maskChange } from '../change/mask.ts';
import { type Check, checksOf } from '../checks/commands/check.ts';
import { describeCheck } from '../checks/commands/describe.ts';
import type { Execution } from '../checks/probes/probe.ts';
import type { Env } from '../core/environment.ts';
import { type Finding, filesOfRepro, isProven, needsFixing, type Repro } from '../core/finding.ts';
import { clipOutput } from '../core/output/clip.ts';
import type { Progress } from '../core/progress.ts';
import { fence, prompt } from '../core/prompts.ts';
import { blockedByScoresAlone, type CheckResult, commandFromRoot, type Report } from '../core/report.ts';
import type { Packet, Patch, PatchRun } from '../core/run.ts';
import { clip } from '../core/text.ts';
import type { Project, TreeId, Trees } from '../git/types.ts';
import type { Models } from '../model/models.ts';
import type { Document } from '../rules/criteria.ts';
import { discoverInstructions } from '../rules/discovery.ts';
import type { Rules } from '../rules/load.ts';
import { protectedNames } from '../rules/protected.ts';
import { type SettingsLayer, usesAgent } from '../rules/settings.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Surroundings } from '../tools/workspace.ts';
import { changeSoFar } from './change-so-far.ts';
import type { Contracts } from './contracts.ts';

const MAX_REPRO_CHARACTERS = 8000;
const MAX_NESTED_INSTRUCTIONS = 20_000;

/** What the generator is told in every round. */
interface Assignment {
  /** Null with --fix and no task. */
  task: string | null;
  instructions: Document[];
  checks: Check[];
  contracts: Contracts;
  canInstall: boolean;
}

/** What generating needs of a use case's context. */
export interface GenerationContext extends Rules {
  readonly assignment: Assignment;
  readonly env: Env;
  readonly given: SettingsLayer;
  readonly project: Project;
  readonly trees: Trees;
  readonly execution: Execution;
  readonly surroundings: Surroundings;
  readonly models: Models;
  readonly masker: Masker;
  readonly progress: Progress;
  readonly signal: AbortSignal;
}

/** Where the work stands at the start of a round. */
export interface RoundState {
  base: TreeId;
  from: Patch;
  /** The checks that failed before any change. */
  red: CheckResult[];
  review: Report | null;
  guidance: string | null;
  /** Gives the held findings that still block a tree. Absent where none is held. */
  openIn?: ((tree: TreeId) => Promise<Finding[]>) | undefined;
}

/** The task's file, like every rule file, is protected. */
export async function assignmentFor(
  run: PatchRun,
  context: Rules & { trees: Trees; progress: Progress },
): Promise<Assignment> {
  const { ruleFiles, settings, criteria, requirements, trees } = context;
  const { protect, requireTests, setup } = settings;
  const discovered = await discoverInstructions(ruleFiles, await trees.files(run.start).list());
  for (const { note } of [...discovered, ...criteria, ...requirements]) if (note) context.progress.warn(note);
  const taskPath = run.taskFile && ruleFiles.pathInRepository(run.taskFile);
  const protectedFiles = [...ruleFiles.paths, ...(taskPath ? [taskPath] : [])];
  return {
    task: run.task,
    instructions: [...discovered, ...criteria, ...requirements],
    checks: checksOf(settings),
    contracts: { globs: protect, ruleFiles: protectedFiles, requireTests, base: run.base },
    canInstall: setup !== undefined,
  };
}

function checkLine(check: Check): string {
  const line = `${check.name}: ${commandFromRoot(check)}`;
  return check.kind === 'build' ? `${line}\n${prompt('generate/labels#build')}` : line;
}

/** Rules for one folder or some globs are named instead of quoted once there is too much of them, as in a large monorepo. */
function instructionsText(documents: Document[]): string {
  const isNested = ({ isLocal = false }: Document): boolean => isLocal;
  const nestedSize = documents.filter(isNested).reduce((sum, { text }) => sum + text.length, 0);
  const quoted = (document: Document): string =>
    isNested(document) && nestedSize > MAX_NESTED_INSTRUCTIONS
      ? document.name
      : `${document.name}:\n${fence(document.text)}`;
  return documents.map(quoted).join('\n\n') || prompt('generate/labels#none');
}

const labelled = (label: string, text: string | null): string | null =>
  text && prompt(`generate/labels#${label}`, { text });

function reproLines(repro: Repro): (string | null)[] {
  return [
    repro.steps && prompt('generate/labels#steps', { expect: repro.expect, steps: JSON.stringify(repro.steps) }),
    labelled('command', repro.command),
    ...filesOfRepro(repro).map(({ path, content }) => `${path}:\n${clip(content, MAX_REPRO_CHARACTERS)}`),
    labelled('output', repro.after && clipOutput(repro.after.output, 3000, repro.expect)),
    labelled('note', repro.note),
  ];
}

export function describeFinding(finding: Finding): string {
  const { id, severity, repro, fix, mutation, twins = [] } = finding;
  const lines = [
    prompt(finding.blocking ? 'generate/labels#blocking' : 'generate/labels#not-blocking', { id, severity }),
    `${finding.path}:${finding.line}: ${finding.title}`,
    finding.detail,
    labelled('scenario', finding.scenario),
    labelled('code', finding.quote),
    fix ? labelled(`fix-${fix.status}`, fix.patch) : labelled('suggestion', finding.suggestion),
    labelled('mutation', (isProven(finding) && mutation?.patch) || null),
  ];
  if (repro && isProven(finding)) lines.push(...reproLines(repro));
  for (const twin of twins) lines.push(labelled('twin', twin.title), ...(twin.repro ? reproLines(twin.repro) : []));
  return fence(lines.filter(Boolean).join('\n'));
}

function reviewSections(review: Report, advice: string): string[] {
  const findings = review.findings.filter(needsFixing).sort((a, b) => Number(b.blocking) - Number(a.blocking));
  if (findings.length === 0) return [];
  const sections = [prompt('generate/findings', { advice, findings: findings.map(describeFinding).join('\n\n') })];
  if (blockedByScoresAlone(review)) {
    const scores = Object.entries(review.scores).map(([name, score]) => `${name} ${score}`);
    sections.push(prompt('generate/low-scores', { scores: scores.join(', '), summary: fence(review.summary) }));
  }
  return sections;
}

export async function briefFor(state: RoundState, context: GenerationContext): Promise<Packet> {
  const { assignment, trees, masker, settings } = context;
  // How to run things, finish and dispute a finding differs between sreview's own tools and an agent's.
  const how = (topic: string): string => prompt(`generate/${usesAgent(settings) ? 'agent' : 'builtin'}#${topic}`);
  const { base, from, red, review, guidance } = state;
  const { files } = await changeBetween(trees, base, from.tree, 'the change so far');
  const cited = new Set(review?.findings.filter(needsFixing).map(({ path }) => path));
  const { source, rest } = changeSoFar((await maskChange(files, masker)).files, cited);
  const failing = review ? review.checks.filter(({ status }) => status === 'failed') : red;
  const dependencies = how(assignment.canInstall ? 'dependencies-setup' : 'dependencies-ask');
  const rules = prompt('generate/rules', {
    instructions: instructionsText(assignment.instructions),
    checks: assignment.checks.map(checkLine).join('\n') || prompt('generate/labels#none'),
    protected: protectedNames(assignment.contracts).join(', '),
  });
  const sections = [
    prompt('generate/task', { task: assignment.task ?? prompt('generate/fix-task') }),
    guidance && prompt('generate/guidance', { guidance }),
    ...(review ? reviewSections(review, how('findings')) : []),
    failing.length > 0 && prompt('generate/failing', { checks: failing.map(describeCheck).join('\n\n') }),
    source,
    rules,
    rest,
  ];
  const system = prompt('generate/system', { dependencies, commands: how('commands'), finish: how('finish') });
  return {
    // An agent gets both parts as one text.
    system: usesAgent(settings) ? `${system}\n\n` : system,
    shared: '',
    part: await masker.mask(sections.filter(Boolean).join('\n\n')),
  };
}
