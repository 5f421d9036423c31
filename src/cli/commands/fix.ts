import * as z from 'zod';
import { dismissFinding } from '../../app/dismiss.ts';
import { applyFixes, canBeTaken, type FixResult, findingsToFix } from '../../app/fix.ts';
import { runLoop } from '../../app/loop.ts';
import type { Finding } from '../../core/finding.ts';
import { oneLine } from '../../report/inert.ts';
import { TextLayout } from '../../report/text/layout.ts';
import { shortFinding } from '../../report/text/short-finding.ts';
import { DISMISSALS_FILE } from '../../rules/dismissals.ts';
import { type Handler, type TerminalCall, trustHere, withTerminal } from '../command.ts';
import { EXIT, exitCodeOf } from '../exit-codes.ts';
import { emit } from '../io/output.ts';
import { inert, print, usesColour } from '../io/streams.ts';

const FixFlags = z.object({ repros: z.boolean().default(false), yes: z.boolean().default(false) });

type Choice = 'fix' | 'loop' | 'dismiss' | 'skip';

/** Shows each finding and asks what to do with it. Nothing is written until every question has its answer. */
async function askAbout(
  findings: Finding[],
  addTests: boolean,
  { signal }: TerminalCall,
): Promise<{ finding: Finding; choice: Choice; reason: string }[] | null> {
  const { select, text, isCancel } = await import('@clack/prompts');
  const layout = new TextLayout({ verbose: false, color: usesColour(process.stderr), columns: process.stderr.columns });
  const common = { output: process.stderr, signal };
  const answers = [];
  for (const [index, finding] of findings.entries()) {
    process.stderr.write(`\n${shortFinding(finding, layout, true).join('\n')}\n`);
    const choice = await select<Choice>({
      ...common,
      message: `Finding ${index + 1} of ${findings.length}`,
      options: [
        ...(canBeTaken(finding, addTests) ? [{ value: 'fix' as const, label: 'Take the fix' }] : []),
        { value: 'loop', label: 'Hand it to `sreview loop --fix`', hint: 'needs a key' },
        { value: 'dismiss', label: 'Dismiss it' },
        { value: 'skip', label: 'Skip it' },
      ],
    });
    const validate = (reason = ''): string | undefined => (reason.trim() ? undefined : 'Give a reason.');
    const reason = choice === 'dismiss' ? await text({ ...common, message: 'Why is it wrong?', validate }) : '';
    if (isCancel(choice) || isCancel(reason)) return null;
    answers.push({ finding, choice, reason });
  }
  return answers;
}

const named = ({ id, title }: Finding): string => `${id}: ${oneLine(title)}`;

function resultLines({ outcomes, tests }: FixResult): string[] {
  const HEADINGS = { applied: 'Applied', 'already-fixed': 'Already fixed', 'left-out': 'Left out' };
  const indented = (reason = ''): string => reason && `\n${reason.replace(/^/gm, '  ')}`;
  return [
    ...outcomes.map(({ finding, status, reason }) => `${HEADINGS[status]} ${named(finding)}${indented(reason)}`),
    ...('reason' in tests
      ? [`Left out the repros' tests${indented(tests.reason)}`]
      : tests.added.map((path) => `Added ${path}`)),
  ];
}

export const run: Handler = (ids, options) => {
  const { repros, yes } = FixFlags.parse(options);
  return withTerminal(options, async (call) => {
    const say = (...lines: string[]): void => print(lines.map((line) => `${inert(line)}\n`).join(''));
    const { run: review, findings } = findingsToFix(call, ids);
    const asks = !yes && call.progress.canAsk;
    const answers = asks
      ? await askAbout(findings, repros, call)
      : findings.map((finding) => ({ finding, choice: 'fix', reason: '' }));
    if (!answers) return EXIT.interrupted;
    const chosen = (wanted: Choice): Finding[] =>
      answers.filter(({ choice }) => choice === wanted).map(({ finding }) => finding);

    for (const { finding, reason } of answers.filter(({ choice }) => choice === 'dismiss')) {
      say(`Dismissed ${named(await dismissFinding(call, finding.id, reason))}. Commit ${DISMISSALS_FILE} to share it.`);
    }
    const taken = chosen('fix');
    const unfixable = taken.filter((finding) => !canBeTaken(finding, repros));
    const result =
      taken.length > unfixable.length
        ? await applyFixes(call, review, taken, repros)
        : { outcomes: [], tests: { added: [] } };
    call.progress.stop();
    say(...resultLines(result), ...unfixable.map((finding) => `No verified fix for ${named(finding)}`));
    if (findings.length === 0) say(`The latest review, ${review.id}, has nothing to fix.`);
    if (unfixable.length > 0) say('`sreview loop --fix` has a model fix the rest.');
    if (result.outcomes.some(({ status }) => status === 'applied'))
      say('The fixes are in your working tree, uncommitted. `sreview review` reviews the result.');

    const isLeftOut = result.outcomes.some(({ status }) => status === 'left-out') || 'reason' in result.tests;
    const exitCode = isLeftOut || (ids.length > 0 && unfixable.length > 0) ? EXIT.blocked : EXIT.pass;
    if (chosen('loop').length === 0) return exitCode;
    const looped = await runLoop(call, { fix: true, takenFrom: { review, findings: chosen('loop') } }, trustHere());
    await emit(looped, [{ format: 'text', file: null }], call);
    return exitCodeOf(looped.result) || exitCode;
  });
};
