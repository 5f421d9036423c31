import { type BrowserStep, type CommandOutcome, type Finding, type Repro, stands } from '../../core/finding.ts';
import { claimsProof, locationOf } from '../wording.ts';
import { badge, block, type Content, html, type Markup, output, proseMarkup, type Tone, terms } from './markup.ts';
import { findingAnchor } from './view.ts';

const PROOFS: Record<Finding['proof'], { label: string; tone: Tone; meaning: string }> = {
  regression: { label: 'proven regression', tone: 'bad', meaning: 'It fails on the change, and passes before it.' },
  reproduced: { label: 'reproduced', tone: 'bad', meaning: 'It fails on the change as the reviewer said.' },
  refuted: { label: 'refuted', tone: 'plain', meaning: 'It passes on the change, so the finding does not stand.' },
  unproven: { label: 'unproven', tone: 'plain', meaning: 'It proves nothing either way.' },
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
    finding.held && badge('plain', 'held from an earlier round'),
    finding.dismissed !== null && badge('plain', 'dismissed'),
  ]}</span>`;
}

function stepText({ action, role, name, value }: BrowserStep): Markup {
  const element = [role, name && `“${name}”`].filter(Boolean).join(' ');
  return html`<li><b>${action}</b> ${element} ${!!value && html`<code>${value}</code>`}</li>`;
}

function side(title: string, repro: Repro, outcome: CommandOutcome | null): Markup {
  if (outcome === null) return html`<div><h6>${title}</h6><p class="quiet">Not run.</p></div>`;
  const ending = outcome.exitCode === null ? 'did not finish' : !repro.steps && `exit ${outcome.exitCode}`;
  return html`<div><h6>${title} <span class="quiet">${ending}</span></h6>${output(outcome.output)}</div>`;
}

function reproView(finding: Finding, repro: Repro): Markup {
  return html`<div class="repro"><h5>Repro</h5><p>${PROOFS[finding.proof].meaning} ${proseMarkup(repro.note ?? '')}</p>
${terms('terms', {
  File: repro.content !== null && html`<code>${repro.path}</code>${block(repro.content)}`,
  Command: repro.command && html`<code>${repro.command}</code>`,
  Steps: repro.steps && html`<ol>${repro.steps.map(stepText)}</ol>`,
  'Sign of the defect': html`<code>${repro.expect}</code>`,
})}
<div class="sides">${side('Before the change', repro, repro.before)}${side('With the change', repro, repro.after)}</div>
</div>`;
}

/** Set `quoted` when the card is not shown under its lines in the diff, so that it quotes them itself. */
export function findingCard(finding: Finding, round: number, quoted: boolean): Markup {
  const { suggestion, dismissed, repro } = finding;
  return html`<article class="finding ${toneOf(finding)}" id="${findingAnchor(round, finding.id)}" tabindex="-1">
<h4>${proseMarkup(finding.title)}</h4>
<p class="byline">${badges(finding)} <span class="quiet">${locationOf(finding)} · ${finding.rule} · ${finding.id}</span></p>
${quoted && finding.quote !== '' && block(finding.quote)}
<p class="text">${proseMarkup(finding.detail)}</p>
${terms('terms', {
  Scenario: finding.scenario && proseMarkup(finding.scenario),
  Breaks: finding.criterion && proseMarkup(finding.criterion),
  Suggestion: suggestion !== null && (suggestion === '' ? 'Delete these lines.' : block(suggestion)),
  Dismissed: dismissed,
})}
${repro && reproView(finding, repro)}
</article>`;
}

/** Links to the findings in the diff, those that block first. */
export function findingIndex(findings: Finding[], round: number): Content {
  const rank = (finding: Finding): number => Number(stands(finding)) + Number(finding.blocking);
  const rows = findings
    .toSorted((a, b) => rank(b) - rank(a))
    .map(
      (finding) => html`<li><span><a href="#${findingAnchor(round, finding.id)}">${proseMarkup(finding.title)}</a>
<small>${locationOf(finding)}</small></span>${badges(finding)}</li>`,
    );
  return rows.length > 0 && html`<ul class="rows">${rows}</ul>`;
}
