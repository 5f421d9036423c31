import { linesShowingFailure } from '../../core/output/failures.ts';
import type { CheckResult, LoggedCommand, Report, Requirement } from '../../core/report.ts';
import { commandFromRoot } from '../../core/report.ts';
import type { Packet } from '../../core/run.ts';
import { describeCheckStatus, describeHistory, NO_MODEL, reasonsBesidesGaps } from '../wording.ts';
import { diffView } from './diff.ts';
import { findingIndex } from './finding.ts';
import {
  badge,
  block,
  type Content,
  fold,
  html,
  list,
  type Markup,
  output,
  proseMarkup,
  section,
  type Tone,
} from './markup.ts';
import type { PageView, RoundView } from './view.ts';

const UNFOLDED_LINES = 8;

export const VERDICT_TONES = { pass: 'good', blocked: 'bad', escalated: 'bad', incomplete: 'warn' } as const;

export function verdictBadge(verdict: Report['verdict']): Markup {
  return badge(VERDICT_TONES[verdict], verdict);
}

/** The reasons for the verdict, and the gaps in the review. */
export function verdictReasons(report: Report): Content {
  const { gaps } = report;
  const history = describeHistory(report);
  return [
    history !== '' && html`<p><b>${history}</b></p>`,
    report.model === null && html`<p><b>${NO_MODEL}</b></p>`,
    list(reasonsBesidesGaps(report).map(proseMarkup)),
    gaps.length > 0 && html`<div class="gaps"><b>Not finished</b>${list(gaps.map(proseMarkup))}</div>`,
  ];
}

function noFindings(report: Report): Markup {
  const isWhole = report.verdict !== 'incomplete' && report.gaps.length === 0;
  const text = isWhole ? 'None.' : 'None so far. The review was not finished, so there may be some.';
  return html`<p class="quiet">${text}</p>`;
}

const CHECK_TONES: Record<CheckResult['status'], Tone> = {
  passed: 'good',
  failed: 'bad',
  excused: 'warn',
  'not-run': 'warn',
  supplied: 'plain',
};

/** A failed check starts unfolded, so its long output has a fold of its own, under the lines that show the failure. */
function checkOutput({ status, output: text }: CheckResult): Content {
  const length = text.trimEnd().split('\n').length;
  if ((status !== 'failed' && status !== 'not-run') || length <= UNFOLDED_LINES) return output(text);
  return [
    html`<div class="failure">${block(linesShowingFailure(text).join('\n'))}</div>`,
    fold(html`<span>All ${length} lines</span>`, output(text)),
  ];
}

function checkView(check: CheckResult): Markup {
  return fold(
    html`<span><b>${check.name}</b> <code>${commandFromRoot(check)}</code></span>${badge(CHECK_TONES[check.status], check.status.replace('-', ' '))}`,
    [html`<p>It ${describeCheckStatus(check)}. ${check.note}</p>`, checkOutput(check)],
    check.status === 'failed' || check.status === 'not-run',
  );
}

function commandView({ command, revision, exitCode, output: text }: LoggedCommand): Markup {
  const ending = exitCode === null ? 'did not finish' : `exit ${exitCode}`;
  const code = revision === 'head' ? 'with the change' : 'before the change';
  return fold(html`<span><code>${command}</code></span>${badge('plain', `${code}: ${ending}`)}`, output(text));
}

function screenshotView(name: string, bytes: Buffer | undefined): Markup {
  if (!bytes) return html`<p class="quiet">${name} is no longer stored.</p>`;
  const format = bytes[0] === 0xff ? 'jpeg' : 'png';
  return html`<figure><img src="data:image/${format};base64,${bytes.toString('base64')}"
alt="The app as the reviewer saw it" loading="lazy"><figcaption>${name}</figcaption></figure>`;
}

function browserView({ problems, screenshots }: NonNullable<Report['browser']>, images: Map<string, Buffer>): Content {
  const rows = problems.map(
    ({ kind, text }) => html`<li><code class="text">${text}</code>${badge('bad', kind.replace('-', ' '))}</li>`,
  );
  return [
    rows.length > 0
      ? html`<ul class="rows">${rows}</ul>`
      : html`<p class="quiet">No page error or failed request was seen.</p>`,
    screenshots.length > 0 &&
      html`<div class="shots">${screenshots.map((name) => screenshotView(name, images.get(name)))}</div>`,
  ];
}

const REQUIREMENT_TONES: Record<Requirement['status'], Tone> = { met: 'good', unmet: 'bad', unknown: 'warn' };

function requirementsView(requirements: Requirement[]): Content {
  const rows = requirements.map(
    ({ text, evidence, status }) =>
      html`<li><span>${proseMarkup(text)}<small>${proseMarkup(evidence)}</small></span>${badge(REQUIREMENT_TONES[status], status)}</li>`,
  );
  return rows.length > 0 && html`<ul class="rows">${rows}</ul>`;
}

function scoresView(scores: Report['scores']): Content {
  const cells = Object.entries(scores).map(
    ([name, score]) => html`<div><dt>${name}</dt><dd>${Number(score.toFixed(1))} <span class="quiet">of 5</span>
<progress max="5" value="${score}" aria-hidden="true"></progress></dd></div>`,
  );
  return cells.length > 0 && html`<dl class="scores">${cells}</dl>`;
}

function fixedView({ fixed = [] }: Report): Content {
  const rows = fixed.map(
    ({ id, path, title }) =>
      html`<li><span>${proseMarkup(title)}<small>${path} · ${id}</small></span>${badge('good', 'its repro passes')}</li>`,
  );
  return rows.length > 0 && html`<ul class="rows fixed">${rows}</ul>`;
}

function unreviewedFiles(report: Report, coverage: 'failed' | 'skipped'): Content {
  const rows = report.files
    .filter((file) => file.coverage === coverage)
    .map(({ path, reason }) => html`<li><span class="path">${path}</span><span class="quiet">${reason}</span></li>`);
  return rows.length > 0 && html`<ul class="rows">${rows}</ul>`;
}

/** The parts of a review share their instructions and criteria, so each distinct text is shown once. */
function packetsView(packets: Packet[]): Content {
  const titles = { system: 'Instructions', shared: 'Criteria and test output', part: 'Diff' } as const;
  return (['system', 'shared', 'part'] as const).flatMap((key) => {
    const texts = [...new Set(packets.map((packet) => packet[key]))];
    return texts.map((text) => {
      const parts = packets.flatMap((packet, index) => (packet[key] === text ? [index + 1] : []));
      const scope = texts.length > 1 && `, part ${parts.join(', ')} of ${packets.length}`;
      return fold(html`<span>${titles[key]}${scope}</span>`, block(text));
    });
  });
}

/** Everything in one review but its verdict. */
export function reviewMarkup(report: Report, roundData: RoundView, screenshots: PageView['screenshots']): Content {
  return [
    section('Not reviewed', unreviewedFiles(report, 'failed')),
    section('Summary', report.summary && html`<p class="text">${proseMarkup(report.summary)}</p>`),
    section('Findings', findingIndex(report, roundData.round) || noFindings(report)),
    section('Fixed since the last review', fixedView(report)),
    section('Checks', report.checks.map(checkView)),
    section('The change', diffView(report, roundData)),
    section('In the browser', report.browser && browserView(report.browser, screenshots)),
    section('Requirements', requirementsView(report.requirements)),
    section('Scores', scoresView(report.scores)),
    section('Skipped files', unreviewedFiles(report, 'skipped')),
    section('Notes', list(report.notes.map(proseMarkup))),
    section('What the reviewer ran', report.commands.map(commandView)),
    section('What the reviewer was given', packetsView(roundData.packets)),
  ];
}
