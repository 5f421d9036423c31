import { createHash } from 'node:crypto';
import { VERSION } from '../../core/package.ts';
import type { Attempt, LoopReport, LoopRound, NextStep, Report } from '../../core/report.ts';
import { describeCost } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { decisionOf } from '../decision.ts';
import { chosenRound, conclusionOf, describeDuration, isLoop } from '../wording.ts';
import { badge, block, type Content, html, list, Markup, proseMarkup, section, terms } from './markup.ts';
import { reviewMarkup, VERDICT_TONES, verdictBadge, verdictReasons } from './review.ts';
import { STYLE } from './style.ts';
import { timeline } from './timeline.ts';
import { type PageView, roundAnchor } from './view.ts';

const HEADLINES = {
  pass: 'Passed',
  blocked: 'Blocked',
  incomplete: 'Incomplete: this is not a pass',
  escalated: 'Escalated: this needs your decision',
} as const;

function spending({ usage, durationMs }: Report | LoopReport): Record<string, Content> {
  const tokens = `${usage.inputTokens.toLocaleString('en')} in, ${usage.outputTokens.toLocaleString('en')} out`;
  return {
    Cost: describeCost(usage),
    Requests: usage.requests,
    Tokens: usage.requests && tokens,
    Time: describeDuration(durationMs),
  };
}

function reviewFacts(report: Report): Markup {
  const reviewed = report.files.filter(({ coverage }) => coverage === 'reviewed').length;
  return terms('facts', {
    Change: report.change,
    Reviewed: `${reviewed} of ${count(report.files.length, 'file')}`,
    Reviewer: report.model,
    ...spending(report),
  });
}

function banner(view: PageView, verdict: keyof typeof HEADLINES, body: Content): Markup {
  return html`<header class="verdict ${VERDICT_TONES[verdict]}"><p class="run"><b>sreview</b> ${view.result.id}</p>
<h1>${HEADLINES[verdict]}</h1>${body}</header>`;
}

function taskView(task: string | null): Content {
  return task && html`<h2>Task</h2><div class="task text" tabindex="0">${proseMarkup(task)}</div>`;
}

function nextView(next: NextStep[] = []): Content {
  const rows = next.map(({ purpose, command }) => html`<div><dt>${purpose}</dt><dd>${block(command)}</dd></div>`);
  return rows.length > 0 && html`<h2>What you can do now</h2><dl class="next">${rows}</dl>`;
}

function reviewPage(report: Report, view: PageView): Content {
  const roundData = view.rounds[0] ?? { round: 1, files: [], packets: [] };
  return [
    banner(view, report.verdict, [verdictReasons(report), reviewFacts(report)]),
    taskView(view.task),
    nextView(view.next),
    html`<h2 class="unseen">Review</h2>`,
    reviewMarkup(report, roundData, view.screenshots),
  ];
}

function attemptView({ summary, disputes }: Attempt, loop: LoopReport): Content {
  const findings = loop.rounds.flatMap(({ report }) => report.findings);
  const titleOf = (id: string): string => findings.find((finding) => finding.id === id)?.title ?? id;
  return [
    html`<p class="text">${proseMarkup(summary)}</p>`,
    list(
      disputes.map(
        ({ finding, reason }) => html`<b>Disputes “${proseMarkup(titleOf(finding))}”:</b> ${proseMarkup(reason)}`,
      ),
    ),
    html`<p class="quiet">No reviewer saw this.</p>`,
  ];
}

function roundView({ round, report, attempt }: LoopRound, loop: LoopReport, view: PageView): Markup {
  const roundData = view.rounds.find((entry) => entry.round === round) ?? { round, files: [], packets: [] };
  const open = round === chosenRound(loop)?.round;
  // The anchor is inside the fold, so that following a link to it unfolds the round.
  return html`<details class="round"${open && html` open`}>
<summary><h2>Round ${round} <span class="quiet">${round === 0 && 'the change as it was'}</span></h2>
<span class="badges">${round === loop.bestRound && badge('plain', 'best round')}${verdictBadge(report.verdict)}</span></summary>
<div class="inside" id="${roundAnchor(round)}">${verdictReasons(report)}${reviewFacts(report)}
${section('What the generator said', attempt && attemptView(attempt, loop))}
${reviewMarkup(report, roundData, view.screenshots)}</div></details>`;
}

function loopPage(loop: LoopReport, view: PageView): Content {
  const facts = terms('facts', {
    'Best round': loop.bestRound !== null && `${loop.bestRound}`,
    Patch: loop.applied ? 'applied' : 'not applied',
    ...spending(loop),
  });
  const decision = decisionOf(loop);
  return [
    banner(view, loop.outcome, [
      decision && html`<p><b>${decision}</b></p>`,
      list(loop.reasons.map(proseMarkup)),
      facts,
    ]),
    taskView(view.task),
    loop.rounds.length > 0 && html`<h2>Timeline</h2>${timeline(loop.rounds)}`,
    nextView(loop.next),
    loop.rounds.map((round) => roundView(round, loop, view)),
  ];
}

/** One file with no script, whose policy lets it load nothing but its own style and pictures. */
export function renderPage(view: PageView): string {
  const { result } = view;
  const styleHash = createHash('sha256').update(STYLE).digest('base64');
  const policy = `default-src 'none'; style-src 'sha256-${styleHash}'; img-src data:; base-uri 'none'; form-action 'none'`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sreview: ${conclusionOf(result).verdict} (${result.id})</title>
<link rel="icon" href="data:,">
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>${isLoop(result) ? loopPage(result, view) : reviewPage(result, view)}</main>
<footer>sreview ${VERSION}</footer>
</body>
</html>
`.source;
}
