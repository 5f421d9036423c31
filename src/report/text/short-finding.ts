import { describeStep, type Finding, hasVerifiedFix, isProven } from '../../core/finding.ts';
import { linesShowingDefect } from '../../core/output/failures.ts';
import { count } from '../../core/text.ts';
import { oneLine, verbatim } from '../inert.ts';
import {
  claimsProof,
  describeFix,
  filesOfPatch,
  linesOf,
  locationOf,
  proposedEdits,
  remarksOn,
  tagsOf,
} from '../wording.ts';
import { codeLine, findingField, findingHead, MARGIN, paintedEdit, proofLine } from './finding-parts.ts';
import { fitted, indent, type TextLayout, type TextLines, widthOf } from './layout.ts';

const CODE_LINES = 3;
const SCENARIO_LINES = 4;
const REMARK_LINES = 2;
const EDIT_LINES = 6;
/** In a list of findings, a longer place loses its first folders. */
const PLACE_LENGTH = 28;

/** A finding in about twelve lines. One who is asked to take its fix needs to see `allOfFix`. */
export function shortFinding(finding: Finding, layout: TextLayout, allOfFix = false): TextLines {
  const field = (label: string, lines: TextLines): TextLines => findingField(label, lines, layout);
  const tags = tagsOf(finding).filter((tag) => tag !== 'blocking' && tag !== finding.category);
  const { scenario, detail, mutation } = finding;
  const mutated = editLines(filesOfPatch(mutation?.patch ?? ''), finding, layout, false);
  return [
    ...findingHead(finding, tags, layout),
    ...indent(quotedLines(finding, layout)),
    ...field(scenario ? 'scenario' : 'detail', layout.brief(scenario || detail, MARGIN, SCENARIO_LINES)),
    ...(mutated.length > 0 ? [...field('mutation', ['a break that the tests should notice']), ...mutated] : []),
    ...field('proof', claimsProof(finding) ? proof(finding, layout) : []),
    ...fix(finding, layout, allOfFix),
  ];
}

function dedented(lines: string[]): string[] {
  const depths = lines.filter((line) => line.trim()).map((line) => line.length - line.trimStart().length);
  const depth = depths.reduce((least, each) => Math.min(least, each), Number.POSITIVE_INFINITY);
  return lines.map((line) => line.slice(depth));
}

/** The first lines, and a count of the rest. One more line is shown rather than counted. */
function firstLines(lines: TextLines[], most: number, { chalk }: TextLayout): TextLines {
  if (lines.length <= most + 1) return lines.flat();
  return [...lines.slice(0, most).flat(), chalk.dim(`… ${count(lines.length - most, 'more line')}`)];
}

function quotedLines({ quote, line }: Finding, layout: TextLayout): TextLines {
  const lines = dedented(linesOf(quote).map(codeLine));
  const width = String(line + lines.length - 1).length;
  const numbered = lines.map((text, index) => {
    const gutter = layout.chalk.dim(`${String(line + index).padStart(width)} │`);
    return [`${gutter} ${layout.rows(text, width + 5).join('')}`.trimEnd()];
  });
  return firstLines(numbered, CODE_LINES, layout);
}

function proof(finding: Finding, layout: TextLayout): TextLines {
  const { repro } = finding;
  const steps = (repro?.steps ?? []).map(describeStep).join(', then ');
  const failure = isProven(finding) && repro?.after ? linesShowingDefect(repro.after.output, repro) : [];
  return [
    ...proofLine(finding, layout),
    ...layout.brief(remarksOn(finding).join(' '), MARGIN, REMARK_LINES),
    ...layout.brief(steps, MARGIN, REMARK_LINES),
    ...layout.output(failure.join('\n'), MARGIN),
  ];
}

function fix(finding: Finding, layout: TextLayout, isWhole: boolean): TextLines {
  const hasFailed = finding.fix?.status === 'failed';
  const edits = hasFailed ? [] : editLines(proposedEdits(finding), finding, layout, isWhole);
  if (!finding.fix && edits.length === 0) return [];
  const status = hasVerifiedFix(finding)
    ? layout.brief(`✓ ${describeFix(finding)}`, MARGIN, REMARK_LINES).map((line) => layout.chalk.green(line))
    : layout.brief(describeFix(finding) || 'suggested, and not tried.', MARGIN, REMARK_LINES);
  return [...findingField('fix', status, layout), ...edits];
}

/** The lines that a patch changes, with a file's name where it is not the finding's own. */
function editLines(
  files: ReturnType<typeof filesOfPatch>,
  finding: Finding,
  layout: TextLayout,
  isWhole: boolean,
): TextLines {
  const lines = files.flatMap(({ path, lines: all }) => {
    const changed = all.filter((line) => /^[+-]/.test(line));
    const code = dedented(changed.map((line) => codeLine(line.slice(1))));
    const edits = changed.map((line, index) =>
      layout
        .rows(`${line[0]} ${code[index]}`.trimEnd(), 4, isWhole ? 100 : 2)
        .map((row) => paintedEdit(line, row, layout)),
    );
    return files.length === 1 && path === finding.path ? edits : [[layout.chalk.cyan(verbatim(path))], ...edits];
  });
  return indent(isWhole ? lines.flat() : firstLines(lines, EDIT_LINES, layout), 4);
}

function shortPlace(finding: Finding, limit: number): string {
  const parts = verbatim(locationOf(finding)).split('/');
  const from = parts.findIndex((_, at) => parts.slice(at).join('/').length <= limit - (at > 0 ? 2 : 0));
  return from === 0 || parts.length === 1 ? parts.join('/') : `…/${parts.slice(from).join('/')}`;
}

/** A line for each finding, in columns: its id, a mark if its fix is verified, its place and its title. */
export function findingRows(findings: Finding[], layout: TextLayout): TextLines {
  const { cyan, dim, green } = layout.chalk;
  const places = findings.map((finding) => shortPlace(finding, Math.max(PLACE_LENGTH, layout.room(0) / 3)));
  const width = places.reduce((widest, place) => Math.max(widest, widthOf(place)), 0);
  const hasMarks = findings.some(hasVerifiedFix);
  return findings.map((finding, index) => {
    const place = places[index] ?? '';
    const mark = hasVerifiedFix(finding) ? `${green('✓')} ` : hasMarks ? '  ' : ' ';
    const start = `  ${dim(oneLine(finding.id))} ${mark}${cyan(place)}${' '.repeat(width - widthOf(place))}  `;
    return start + fitted(oneLine(finding.title), Math.max(20, layout.room(widthOf(start))));
  });
}

/** A refuted or dismissed finding. It has no severity or code, so that it is not taken for an open one. */
export function setAsideFinding(finding: Finding, layout: TextLayout): TextLines {
  const { dim } = layout.chalk;
  const { dismissed } = finding;
  const heading = layout.beside(`${oneLine(finding.title)} (${verbatim(locationOf(finding))}, ${finding.id})`);
  const lines = [...heading.map((line) => dim(line)), ...layout.beside(dismissed ?? '', REMARK_LINES)];
  return layout.field(dismissed === null ? 'refuted' : 'dismissed', lines, dim);
}
