import { type Finding, isProven } from '../../core/finding.ts';
import type { CheckResult, LoopRound, Report } from '../../core/report.ts';
import { locationOf } from '../wording.ts';
import { badge, type Content, html, proseMarkup, type Tone } from './markup.ts';
import { verdictBadge } from './review.ts';
import { findingAnchor, roundAnchor } from './view.ts';

const TONES = {
  found: 'bad',
  'still there': 'bad',
  'brought back': 'bad',
  'raised again': 'bad',
  fixed: 'good',
  'not raised': 'plain',
  'not checked': 'warn',
  refuted: 'plain',
  dismissed: 'plain',
  fails: 'bad',
  passes: 'good',
  excused: 'plain',
} satisfies Record<string, Tone>;

type State = keyof typeof TONES;

/** An absent finding counts as fixed only if a guard or a repro rechecked it, since a reviewer may just miss it. */
function stateWhenAbsent(earlier: Finding[], report: Report): State {
  if (report.verdict === 'incomplete' || report.gaps.length > 0) return 'not checked';
  if (earlier.some((finding) => finding.source === 'guard' || isProven(finding))) return 'fixed';
  return report.model === null ? 'not checked' : 'not raised';
}

/** What became of one finding in each round; null before it was first raised. */
export function historyOf(id: string, reports: Report[]): (State | null)[] {
  const earlier: Finding[] = [];
  let last: State | null = null;
  return reports.map((report) => {
    const finding = report.findings.find((candidate) => candidate.id === id);
    let state: State;
    if (!finding) {
      if (last === null) return null;
      state = last === 'refuted' || last === 'dismissed' ? last : stateWhenAbsent(earlier, report);
    } else if (finding.dismissed !== null) state = 'dismissed';
    else if (finding.proof === 'refuted') state = 'refuted';
    else if (last === null || last === 'refuted') state = 'found';
    else if (last === 'fixed') state = 'brought back';
    else state = last === 'not raised' ? 'raised again' : 'still there';
    if (finding) earlier.push(finding);
    if (state !== 'not checked') last = state;
    return state;
  });
}

function findingRow(finding: Finding, rounds: LoopRound[]): Content {
  const reports = rounds.map(({ report }) => report);
  const history = historyOf(finding.id, reports);
  const cells = rounds.map(({ round, report }, index) => {
    const state = history[index];
    if (!state) return html`<td></td>`;
    const raised = report.findings.find(({ id }) => id === finding.id);
    const mark = badge(TONES[state] === 'bad' && !raised?.blocking ? 'warn' : TONES[state], state);
    return html`<td>${raised ? html`<a href="#${findingAnchor(round, finding.id)}">${mark}</a>` : mark}</td>`;
  });
  return html`<tr><th scope="row">${proseMarkup(finding.title)}
<small>${finding.severity} · ${locationOf(finding)}</small></th>${cells}</tr>`;
}

const CHECK_STATES: Record<CheckResult['status'], State> = {
  passed: 'passes',
  failed: 'fails',
  excused: 'excused',
  'not-run': 'not checked',
  supplied: 'not checked',
};

function checkRow(name: string, rounds: LoopRound[]): Content {
  const cells = rounds.map(({ report }) => {
    const state = CHECK_STATES[report.checks.find((check) => check.name === name)?.status ?? 'not-run'];
    return html`<td>${badge(TONES[state], state)}</td>`;
  });
  return html`<tr><th scope="row">${name}<small>check</small></th>${cells}</tr>`;
}

/** A row for each finding and for each check that ever failed, a column for each round. */
export function timeline(rounds: LoopRound[]): Content {
  const findings = new Map(rounds.flatMap(({ report }) => report.findings).map((finding) => [finding.id, finding]));
  const failed = rounds.flatMap(({ report }) => report.checks).filter(({ status }) => status === 'failed');
  const heads = rounds.map(
    ({ round, report }) =>
      html`<th scope="col"><a href="#${roundAnchor(round)}">Round ${round}</a>${verdictBadge(report.verdict)}</th>`,
  );
  return html`<div class="timeline" tabindex="0" role="region" aria-label="Timeline"><table>
<thead><tr><th scope="col">Finding</th>${heads}</tr></thead>
<tbody>${[...findings.values()].map((finding) => findingRow(finding, rounds))}
${[...new Set(failed.map(({ name }) => name))].map((name) => checkRow(name, rounds))}</tbody>
</table></div>`;
}
