import type { DiffLine, FileChange, Hunk } from '../../core/diff.ts';
import type { Finding } from '../../core/finding.ts';
import type { FileReport, Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { colouredHunk, MARKERS } from './code.ts';
import { findingCard } from './finding.ts';
import { badge, type Content, html, type Markup } from './markup.ts';
import type { RoundView } from './view.ts';

// These keep the page quick to open. Lines near a finding are shown whatever the limits.
const LINES_PER_FILE = 1500;
const LINES_PER_ROUND = 30_000;
const LINE_LENGTH = 2000;
const LINES_AROUND_FINDING = 8;
/** Up to this many lines in all, files without findings start unfolded too. */
const SMALL_CHANGE = 300;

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

const textOf = ({ text }: DiffLine): string => text.slice(0, LINE_LENGTH).replace(/\r$/, '');

function lineView(line: DiffLine, text: Content, quoted: boolean): Markup {
  const cut = line.text.length - LINE_LENGTH;
  const remarks = [cut > 0 && `${count(cut, 'more character')}`, line.noNewline && 'no line end'].filter(Boolean);
  return html`<div class="line ${line.kind}${quoted && ' quoted'}"><i>${line.oldLine}</i><i>${line.newLine}</i><b>${
    MARKERS[line.kind]
  }</b><span>${text}${remarks.length > 0 && html`<em>${remarks.join(', ')}</em>`}</span></div>`;
}

function hunkHeading(hunk: Hunk): Markup {
  return html`<div class="break">@@ -${hunk.oldStart} +${hunk.newStart} @@ ${hunk.heading}</div>`;
}

/** The text of each line that is shown. */
function colouredIn(change: FileChange | undefined, shown: Set<DiffLine>): Map<DiffLine, Content> {
  return new Map(
    change?.hunks.flatMap((hunk) => {
      const lines = hunk.lines.filter((line) => shown.has(line));
      const texts = colouredHunk(
        change.path,
        lines.map((line) => ({ kind: line.kind, text: textOf(line) })),
      );
      return lines.map((line, index) => [line, texts[index]] as const);
    }),
  );
}

/** The file's lines, with each finding under the last line that it quotes. */
function linesView(change: FileChange | undefined, findings: Finding[], round: number, allowance: number): Content {
  const lines = linesOf(change);
  const places = new Map(findings.map((finding) => [finding, lines.findLast((line) => isNear(finding, line, 0))]));
  const headings = new Map(change?.hunks.map((hunk) => [hunk.lines[0], hunk]));
  const rows: Content[] = findings
    .filter((finding) => !places.get(finding))
    .map((finding) => findingCard(finding, round, true));
  const isShown = (line: DiffLine, index: number): boolean =>
    index < allowance || findings.some((finding) => isNear(finding, line, LINES_AROUND_FINDING));
  const coloured = colouredIn(change, new Set(lines.filter(isShown)));
  let hidden = 0;
  const markHidden = (): void => {
    if (hidden > 0) rows.push(html`<div class="break">${count(hidden, 'line')} left out of this page</div>`);
    hidden = 0;
  };
  for (const line of lines) {
    if (!coloured.has(line)) {
      hidden++;
      continue;
    }
    markHidden();
    const hunk = headings.get(line);
    const quoting = findings.filter((finding) => isNear(finding, line, 0));
    const ending = quoting.filter((finding) => places.get(finding) === line);
    rows.push(
      hunk && hunkHeading(hunk),
      lineView(line, coloured.get(line), quoting.length > 0),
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
