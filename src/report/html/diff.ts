import type { DiffLine, FileChange, Hunk } from '../../core/diff.ts';
import {
  type BrowserStep,
  type CommandOutcome,
  type Finding,
  filesOfRepro,
  type Repro,
  stands,
} from '../../core/finding.ts';
import type { FileReport, Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { claimsProof, describeFix, describeProofOf, locationOf, patchLines, remarksOn } from '../wording.ts';
import { badge, block, type Content, html, type Markup, output, proseMarkup, type Tone, terms } from './markup.ts';
import { findingAnchor, type RoundView } from './view.ts';

// These keep the page quick to open. Lines near a finding are shown whatever the limits.
const LINES_PER_FILE = 1500;
const LINES_PER_ROUND = 30_000;
const LINE_LENGTH = 2000;
const LINES_AROUND_FINDING = 8;
/** Up to this many lines in all, files without findings start unfolded too. */
const SMALL_CHANGE = 300;

const MARKERS = { context: ' ', added: '+', removed: '-' } as const;

const PROOFS: Record<Finding['proof'], { label: string; tone: Tone; meaning: string }> = {
  regression: { label: 'proven regression', tone: 'bad', meaning: 'It fails on the change, and passes before it.' },
  reproduced: { label: 'reproduced', tone: 'bad', meaning: 'It fails on the change as the reviewer said.' },
  refuted: { label: 'refuted', tone: 'plain', meaning: 'It passes on the change, so the finding does not stand.' },
  unproven: { label: 'unproven', tone: 'plain', meaning: 'It proves nothing either way.' },
};

function numberOn(side: Finding['side'], line: DiffLine): number | null {
  return side === 'new' ? line.newLine : line.oldLine;
}

function isNear(finding: Finding, line: DiffLine, distance: number): boolean {
  const number = numberOn(finding.side, line);
  return number !== null && number >= finding.line - distance && number <= finding.endLine + distance;
}

function linesOf(change: FileChange | undefined): DiffLine[] {
  return change?.hunks.flatMap((hunk) => hunk.lines) ?? [];
}

function lineView(line: DiffLine, quoted: boolean): Markup {
  const cut = line.text.length - LINE_LENGTH;
  const remarks = [cut > 0 && `${count(cut, 'more character')}`, line.noNewline && 'no line end'].filter(Boolean);
  const text = line.text.slice(0, LINE_LENGTH).replace(/\r$/, '');
  return html`<div class="line ${line.kind}${quoted && ' quoted'}"><i>${line.oldLine}</i><i>${line.newLine}</i><b>${
    MARKERS[line.kind]
  }</b><span>${text}${remarks.length > 0 && html`<em>${remarks.join(', ')}</em>`}</span></div>`;
}

function hunkHeading(hunk: Hunk): Markup {
  return html`<div class="break">@@ -${hunk.oldStart} +${hunk.newStart} @@ ${hunk.heading}</div>`;
}

/** The file's lines, with each finding under the last line that it quotes. */
function linesView(change: FileChange | undefined, findings: Finding[], round: number, allowance: number): Content {
  const lines = linesOf(change);
  const places = new Map(findings.map((finding) => [finding, lines.findLast((line) => isNear(finding, line, 0))]));
  const headings = new Map(change?.hunks.map((hunk) => [hunk.lines[0], hunk]));
  const rows: Content[] = findings
    .filter((finding) => !places.get(finding))
    .map((finding) => findingCard(finding, round, true));
  let hidden = 0;
  const markHidden = (): void => {
    if (hidden > 0) rows.push(html`<div class="break">${count(hidden, 'line')} left out of this page</div>`);
    hidden = 0;
  };
  for (const [index, line] of lines.entries()) {
    if (index >= allowance && !findings.some((finding) => isNear(finding, line, LINES_AROUND_FINDING))) {
      hidden++;
      continue;
    }
    markHidden();
    const hunk = headings.get(line);
    const quoting = findings.filter((finding) => isNear(finding, line, 0));
    const ending = quoting.filter((finding) => places.get(finding) === line);
    rows.push(
      hunk && hunkHeading(hunk),
      lineView(line, quoting.length > 0),
      ending.map((finding) => findingCard(finding, round, false)),
    );
  }
  markHidden();
  return rows;
}

function fileHeading(path: string, file: FileReport | undefined, findings: Finding[]): Markup {
  return html`<summary><span class="path">${file?.oldPath && `${file.oldPath} → `}${path}</span><span class="badges">${[
    findings.length > 0 && badge(findings.some((f) => f.blocking) ? 'bad' : 'plain', count(findings.length, 'finding')),
    file?.coverage === 'failed' && badge('warn', 'not reviewed'),
    file?.coverage === 'skipped' && badge('plain', 'skipped'),
    file?.status !== 'modified' && badge('plain', file?.status ?? 'outside the change'),
    file && html`<span class="size"><ins>+${file.added}</ins> <del>−${file.removed}</del></span>`,
  ]}</span></summary>`;
}

function fileRemarks(change: FileChange | undefined): Content {
  if (!change) return html`<div class="break">There is no diff of this file to show.</div>`;
  const { oldMode, newMode } = change;
  return [
    change.binary && 'Binary file',
    oldMode && newMode && oldMode !== newMode && `Mode changed from ${oldMode} to ${newMode}`,
    !change.binary && change.hunks.length === 0 && 'No changed lines',
  ].map((remark) => remark && html`<div class="break">${remark}</div>`);
}

/** Every file of the change, and every other file with a finding. Those with findings come first. */
export function diffView(report: Report, { round, files }: RoundView): Content {
  const changes = new Map(files.map((change) => [change.path, change]));
  const reports = new Map(report.files.map((file) => [file.path, file]));
  const paths = new Set([...report.findings.map(({ path }) => path), ...reports.keys(), ...changes.keys()]);
  const isSmall = files.flatMap(linesOf).length <= SMALL_CHANGE;
  let budget = LINES_PER_ROUND;
  return [...paths].map((path) => {
    const change = changes.get(path);
    const file = reports.get(path);
    const findings = report.findings.filter((finding) => finding.path === path);
    const allowance = Math.min(LINES_PER_FILE, budget, linesOf(change).length);
    budget -= allowance;
    const open = findings.length > 0 || (isSmall && file?.coverage !== 'skipped');
    return html`<details class="file"${open && html` open`}>${fileHeading(path, file, findings)}
${file && fileRemarks(change)}${linesView(change, findings, round, allowance)}</details>`;
  });
}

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

function side(title: string, repro: Repro, outcome: CommandOutcome | null): Markup {
  if (outcome === null) return html`<div><h6>${title}</h6><p class="quiet">Not run.</p></div>`;
  const ending = outcome.exitCode === null ? 'did not finish' : !repro.steps && `exit ${outcome.exitCode}`;
  return html`<div><h6>${title} <span class="quiet">${ending}</span></h6>${output(outcome.output)}</div>`;
}

function reproView(finding: Finding, repro: Repro): Markup {
  return html`<div class="repro"><h5>Repro</h5><p>${finding.mutation ? `${finding.proof}: ${describeProofOf(finding)}.` : PROOFS[finding.proof].meaning}</p>
${terms('terms', {
  File:
    filesOfRepro(repro).length > 0 &&
    filesOfRepro(repro).map(({ path, content }) => html`<code>${path}</code>${block(content)}`),
  Command: repro.command && html`<code>${repro.command}</code>`,
  Steps: repro.steps && html`<ol>${repro.steps.map(stepText)}</ol>`,
  'Sign of the defect': html`<code>${repro.expect}</code>`,
})}
<div class="sides">${side(finding.mutation ? 'With the change' : 'Before the change', repro, repro.before)}${side(finding.mutation ? 'With the mutation' : 'With the change', repro, repro.after)}</div>
</div>`;
}

/** Set `quoted` when the card is not shown under its lines in the diff, so that it quotes them itself. */
function findingCard(finding: Finding, round: number, quoted: boolean): Markup {
  const { suggestion, dismissed, repro, fix, mutation } = finding;
  return html`<article class="finding ${toneOf(finding)}" id="${findingAnchor(round, finding.id)}" tabindex="-1">
<h4>${proseMarkup(finding.title)}</h4>
<p class="byline">${badges(finding)} <span class="quiet">${locationOf(finding)} · ${finding.rule} · ${finding.id}</span></p>
${quoted && finding.quote !== '' && block(finding.quote)}
<p class="text">${proseMarkup(finding.detail)}</p>
${terms('terms', {
  Scenario: finding.scenario && proseMarkup(finding.scenario),
  Breaks: finding.criterion && proseMarkup(finding.criterion),
  Note: remarksOn(finding).length > 0 && proseMarkup(remarksOn(finding).join(' ')),
  Mutation: mutation?.patch && block(patchLines(mutation.patch).join('\n')),
  Fix: fix && html`${proseMarkup(describeFix(finding))}${fix.patch && block(patchLines(fix.patch).join('\n'))}`,
  Suggestion: !fix && suggestion !== null && (suggestion === '' ? 'Delete these lines.' : block(suggestion)),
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
