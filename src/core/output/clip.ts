import { clip, plainText, squeeze } from '../text.ts';
import { namesAFailedTest, statesAnError } from './failures.ts';

/** The share of the limit that is kept for what comes before the failure. */
const LEAD_SHARE = 1 / 6;

/** Keeps a long output's head and tail, and the place where `expected` first appears, or else its first failure. */
export function clipOutput(output: string, limit: number, expected = ''): string {
  if (output.length <= limit) return output;
  const wanted = expected.split('\n').map(squeeze).find(Boolean);
  const lines = output.split('\n');
  const texts = lines.map((line) => squeeze(plainText(line)));
  // A test that passes may log an error, so a failed test's name is the better sign.
  const signs = [(text: string): boolean => Boolean(wanted && text.includes(wanted)), namesAFailedTest, statesAnError];
  const first = signs.map((sign) => texts.findIndex(sign)).find((index) => index >= 0) ?? 0;
  const at = lines.slice(0, first).reduce((length, line) => length + line.length + 1, 0);
  const lead = Math.floor(limit * LEAD_SHARE);
  if (at < lead) return clip(output, limit);
  const rest = output.slice(at);
  return clip(output.slice(0, at), Math.max(lead, limit - rest.length)) + clip(rest, limit - lead);
}
