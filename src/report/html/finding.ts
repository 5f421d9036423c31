import {
  type BrowserStep,
  type CommandOutcome,
  type Finding,
  filesOfRepro,
  isProven,
  type Repro,
  stands,
} from '../../core/finding.ts';
import { linesShowingDefect } from '../../core/output/failures.ts';
import type { Report } from '../../core/report.ts';
import {
  claimsProof,
  describeFix,
  describeProofOf,
  filesOfPatch,
  locationOf,
  proposedEdits,
  remarksOn,
  sidesOf,
  standingFindings,
} from '../wording.ts';
import { patchView, sourceBlock } from './code.ts';
import {
  badge,
  block,
  type Content,
  fold,
  html,
  type Markup,
  output,
  proseMarkup,
  type Tone,
  terms,
} from './markup.ts';
import { findingAnchor } from './view.ts';

const PROOFS: Record<Finding['proof'], { label: string; tone: Tone }> = {
  regression: { label: 'proven regression', tone: 'bad' },
  reproduced: { label: 'reproduced', tone: 'bad' },
  refuted: { label: 'refuted', tone: 'plain' },
  unproven: { label: 'unproven', tone: 'plain' },
};

function toneOf(finding: Finding): Tone {
  if (!stands(finding)) return 'plain';
  return finding.blocking ? 'bad' : 'warn';
}

function badges(finding: Finding): Markup {
  const { label, tone } = PROOFS[finding.proof];
  return html`<span class="badges">${[
    badge(toneOf(finding), finding.blocking ? `${finding.severity}, blocking` : finding.severity),
    finding.source === 'guard' && badge('plain', 'guard'),
    claimsProof(finding) && badge(tone, label),
    finding.fix?.status === 'verified' && badge('good', 'verified fix'),
    finding.deliberate?.excused && badge('plain', 'deliberate'),
    finding.held && badge('plain', 'open'),
    finding.dismissed !== null && badge('plain', 'dismissed'),
  ]}</span>`;
}

function stepText({ action, role, name, value }: BrowserStep): Markup {
  const element = [role, name && `“${name}”`].filter(Boolean).join(' ');
  return html`<li><b>${action}</b> ${element} ${!!value && html`<code>${value}</code>`}</li>`;
}

function runView(title: string, repro: Repro, outcome: CommandOutcome | null): Markup {
  if (outcome === null) return html`<p class="quiet">Not run ${title}.</p>`;
  const ending = outcome.exitCode === null ? 'did not finish' : !repro.steps && `exit ${outcome.exitCode}`;
  return fold(html`<span>Output ${title} <span class="quiet">${ending}</span></span>`, output(outcome.output));
}

function reproView(finding: Finding, repro: Repro): Markup {
  const [before, after] = sidesOf(finding);
  const meaning = `${finding.proof}: ${describeProofOf(finding)}.`;
  return html`<div class="repro"><h5>Repro</h5><p>${meaning}</p>
${terms('terms', {
  Command: repro.command && html`<code>${repro.command}</code>`,
  Steps: repro.steps && html`<ol>${repro.steps.map(stepText)}</ol>`,
  'Sign of the defect': html`<code>${repro.expect}</code>`,
})}
${filesOfRepro(repro).map(({ path, content }) => fold(html`<span class="path">${path}</span>`, sourceBlock(path, content)))}
<div class="runs">${runView(before, repro, repro.before)}${runView(after, repro, repro.after)}</div>
</div>`;
}

/** Set `quoted` when the card is not shown under its lines in the diff, so that it quotes them itself. */
export function findingCard(finding: Finding, round: number, quoted: boolean): Markup {
  const { dismissed, repro, fix, mutation } = finding;
  const failure = isProven(finding) && repro?.after ? linesShowingDefect(repro.after.output, repro) : [];
  const edits = proposedEdits(finding);
  return html`<article class="finding ${toneOf(finding)}" id="${findingAnchor(round, finding.id)}" tabindex="-1">
<h4>${proseMarkup(finding.title)}</h4>
<p class="byline">${badges(finding)} <span class="quiet">${locationOf(finding)} · ${finding.rule} · ${finding.id}</span></p>
${quoted && finding.quote !== '' && sourceBlock(finding.path, finding.quote)}
<p class="text">${proseMarkup(finding.detail)}</p>
${terms('terms', {
  Scenario: finding.scenario && proseMarkup(finding.scenario),
  Breaks: finding.criterion && proseMarkup(finding.criterion),
  Note: remarksOn(finding).length > 0 && proseMarkup(remarksOn(finding).join(' ')),
  Mutation: mutation?.patch && patchView(filesOfPatch(mutation.patch)),
  Failure: failure.length > 0 && html`<div class="failure">${block(failure.join('\n'))}</div>`,
  Fix: fix && [proseMarkup(describeFix(finding)), patchView(edits)],
  Suggestion: !fix && edits.length > 0 && patchView(edits),
  Dismissed: dismissed,
})}
${repro && reproView(finding, repro)}
</article>`;
}

/** Links to the findings in the diff, in the terminal's order. */
export function findingIndex(report: Report, round: number): Content {
  const rows = [...standingFindings(report), ...report.findings.filter((finding) => !stands(finding))].map(
    (finding) => html`<li><span><a href="#${findingAnchor(round, finding.id)}">${proseMarkup(finding.title)}</a>
<small>${locationOf(finding)}</small></span>${badges(finding)}</li>`,
  );
  return rows.length > 0 && html`<ul class="rows">${rows}</ul>`;
}
