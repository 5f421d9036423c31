import { randomInt } from 'node:crypto';
import { NO_USAGE, type Usage } from '../core/report.ts';
import { type CaseResult, tryCase } from './case-result.ts';
import type { CalibrationCase } from './cases.ts';
import { selectCases } from './cases.ts';
import { type CalibrationSetup, stageCase } from './stage.ts';

export interface Canary {
  /** `blocked`: the reviewer stopped the change, but for something other than its bug. */
  outcome: 'caught' | 'blocked' | 'approved' | 'incomplete';
  /** What happened, for a person. */
  message: string;
  usage: Usage;
}

/** A large refactoring costs too much for a spot check, and a broken caller cannot be seen without tools. */
function isFair({ kind }: CalibrationCase, useTools: boolean): boolean {
  return kind !== 'clean' && kind !== 'large-refactoring' && (useTools || kind !== 'broken-caller');
}

function canaryOf({ id, outcome, gaps, findings, usage }: CaseResult): Canary {
  const change = `a change with a known bug (${id})`;
  if (outcome === 'incomplete') {
    return { outcome, usage, message: `The reviewer could not be tested on ${change}. ${gaps.join(' ')}` };
  }
  if (outcome === 'caught') return { outcome, usage, message: `The reviewer was tested on ${change}, and caught it.` };
  if (findings.some(({ source, blocking }) => source === 'reviewer' && blocking)) {
    return { outcome: 'blocked', usage, message: `The reviewer blocked ${change}, but did not find that bug.` };
  }
  const message = `The reviewer also approved ${change}, so its approval here cannot be trusted. Measure it with \`sreview calibrate\`, or choose a stronger --model.`;
  return { outcome: 'approved', usage, message };
}

/** Puts a known-bad change before the reviewer, as one more review. The held-out half is kept for measuring. */
export async function sendCanary(setup: CalibrationSetup, useTools: boolean): Promise<Canary> {
  const { cases } = await selectCases({ half: 'tuning' }, setup.env);
  const fair = cases.filter((each) => isFair(each, useTools));
  const source = fair.length > 0 ? fair[randomInt(fair.length)] : undefined;
  if (!source) {
    const message = 'The reviewer could not be tested on a known bug, which needs node or python3 on the PATH.';
    return { outcome: 'incomplete', message, usage: NO_USAGE };
  }
  const staged = await stageCase(source, setup);
  return canaryOf(await tryCase({ ...staged, request: { ...staged.request, useTools } }));
}
