import { formatUnified } from '../change/format.ts';
import { type Check, describeCheck } from '../checks/commands/runner.ts';
import type { FileChange } from '../core/diff.ts';
import { type Finding, isProven, stands } from '../core/finding.ts';
import { fence, prompt } from '../core/prompts.ts';
import { blockedByScoresAlone, type CheckResult, type Report } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { clip } from '../core/text.ts';
import type { Document } from '../rules/criteria.ts';
import { type Contracts, protectedNames } from './contracts.ts';

const MAX_DIFF_CHARACTERS = 60_000;
const MAX_NESTED_INSTRUCTIONS = 20_000;

/** What the generator is told in every round. */
export interface Assignment {
  /** Null with --fix and no task. */
  task: string | null;
  instructions: Document[];
  checks: Check[];
  contracts: Contracts;
  canInstall: boolean;
}

/** What it is told in this one. */
export interface BriefInput {
  changeSoFar: FileChange[];
  failing: CheckResult[];
  review: Report | null;
  guidance: string | null;
}

/** Files in folders are named instead of quoted once there is too much of them, as in a large monorepo. */
function instructionsText(documents: Document[]): string {
  const isNested = ({ name }: Document): boolean => /\/(CLAUDE|AGENTS|REVIEW)\.md$/.test(name);
  const nestedSize = documents.filter(isNested).reduce((sum, { text }) => sum + text.length, 0);
  const quoted = (document: Document): string =>
    isNested(document) && nestedSize > MAX_NESTED_INSTRUCTIONS
      ? document.name
      : `${document.name}:\n${fence(document.text)}`;
  return documents.map(quoted).join('\n\n') || prompt('generate/labels#none');
}

export function describeFinding(finding: Finding): string {
  const { id, severity, repro } = finding;
  const labelled = (label: string, text: string | null): string | null =>
    text && prompt(`generate/labels#${label}`, { text });
  const lines = [
    prompt(finding.blocking ? 'generate/labels#blocking' : 'generate/labels#not-blocking', { id, severity }),
    `${finding.path}:${finding.line}: ${finding.title}`,
    finding.detail,
    labelled('scenario', finding.scenario),
    labelled('code', finding.quote),
    labelled('suggestion', finding.suggestion),
  ];
  if (repro && isProven(finding)) {
    lines.push(
      repro.steps && prompt('generate/labels#steps', { expect: repro.expect, steps: JSON.stringify(repro.steps) }),
      labelled('command', repro.command),
      repro.content && `${repro.path}:\n${repro.content}`,
      labelled('output', repro.after && clip(repro.after.output, 3000)),
    );
  }
  return fence(lines.filter(Boolean).join('\n'));
}

function reviewSections(review: Report): string[] {
  const findings = review.findings.filter(stands);
  if (findings.length === 0) return [];
  const sections = [prompt('generate/findings', { findings: findings.map(describeFinding).join('\n\n') })];
  if (blockedByScoresAlone(review)) {
    const scores = Object.entries(review.scores).map(([name, score]) => `${name} ${score}`);
    sections.push(prompt('generate/low-scores', { scores: scores.join(', ') }));
  }
  return sections;
}

export function buildBrief(assignment: Assignment, situation: BriefInput): Packet {
  const { changeSoFar, failing, review, guidance } = situation;
  const dependencies = prompt(assignment.canInstall ? 'generate/dependencies-setup' : 'generate/dependencies-ask');
  const opening = prompt('generate/opening', {
    instructions: instructionsText(assignment.instructions),
    checks:
      assignment.checks.map(({ name, command }) => `${name}: ${command}`).join('\n') || prompt('generate/labels#none'),
    protected: protectedNames(assignment.contracts).join(', '),
    task: assignment.task ?? prompt('generate/fix-task'),
  });
  const sections = [
    changeSoFar.length > 0 &&
      prompt('generate/so-far', { diff: fence(clip(formatUnified(changeSoFar), MAX_DIFF_CHARACTERS), 'diff') }),
    failing.length > 0 && prompt('generate/failing', { checks: failing.map(describeCheck).join('\n\n') }),
    ...(review ? reviewSections(review) : []),
    guidance && prompt('generate/guidance', { guidance }),
  ];
  return {
    system: prompt('generate/system', { dependencies }),
    shared: '',
    part: [opening, ...sections.filter(Boolean)].join('\n\n'),
  };
}
