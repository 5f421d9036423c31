import { isAboutTestChange } from '../core/finding.ts';
import { blockedByScoresAlone, INSTALL_PURPOSE, type LoopReport } from '../core/report.ts';
import { count } from '../core/text.ts';
import { chosenRound, disputesOf } from './wording.ts';

/** The question that an escalated loop puts to the person, or '' for any other ending. */
export function decisionOf(loop: LoopReport): string {
  if (loop.outcome !== 'escalated') return '';
  if (loop.next.some(({ purpose }) => purpose === INSTALL_PURPOSE)) return 'May the change add these dependencies?';
  const best = chosenRound(loop);
  if (!best) return 'Is there anything to do? If there is, say it in other words.';
  const { round, report } = best;
  if (report.verdict === 'pass') return `How should the patch of round ${round} be combined with your own work?`;
  if (blockedByScoresAlone(report)) return `Will round ${round} do, although its scores are low?`;

  const blocking = report.findings.filter((finding) => finding.blocking);
  const disputed = disputesOf(loop).filter(({ id }) => blocking.some((finding) => id.includes(finding.id)));
  if (disputed.length > 0) {
    const [subject, it] = disputed.length > 1 ? [`${disputed.length} findings`, 'them'] : ['a finding', 'it'];
    return `Who is right about ${subject}: the reviewer who raised ${it}, or the generator, which disputes ${it}?`;
  }
  if (blocking.some(isAboutTestChange)) return `Was round ${round} right to change the tests?`;
  const failed = report.checks.filter(({ status }) => status === 'failed').length;
  const faults = [
    blocking.length && count(blocking.length, 'blocking finding'),
    failed && count(failed, 'failed check'),
  ];
  const left = faults.filter(Boolean).join(' and ');
  return round === 0
    ? `Will you fix the ${left} yourself, or guide another try?`
    : `Will you take round ${round} with its ${left}, or guide another try?`;
}
