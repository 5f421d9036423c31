import { clip, plainText, squeeze } from '../text.ts';
import { namesAFailedTest, soughtLineOf, statesAnError } from './failures.ts';

const MOST_PLACES = 7;
/** A failure's details follow its first line, so most of each stretch's share goes to its start. */
const HEAD_SHARE = 0.6;

/** Where the expected text and the failures are, the most wanted first. */
function placesIn(output: string, expected: string): number[] {
  let end = 0;
  const lines = output.split('\n').map((line) => {
    end += line.length + 1;
    return { line, text: squeeze(plainText(line)), start: end - line.length - 1 };
  });
  const wanted = soughtLineOf(expected);
  const holding = lines.flatMap(({ line, text, start }) =>
    wanted && text.includes(wanted) ? start + Math.max(0, line.indexOf(wanted)) : [],
  );
  // A test that passes may log an error, so a failed test's name is the better sign.
  const named = lines.filter(({ text }) => namesAFailedTest(text));
  const failures = named.length > 0 ? named : lines.filter(({ text }) => statesAnError(text));
  return [...holding, ...failures.map(({ start }) => start)];
}

/** Keeps a long output's start and end, and what is around `expected` and its first failures. */
export function clipOutput(output: string, limit: number, expected = ''): string {
  if (output.length <= limit) return output;
  const leastHead = (limit / (MOST_PLACES + 1)) * HEAD_SHARE;
  const starts = [0];
  for (const place of placesIn(output, expected)) {
    const isKept = starts.some((start) => place >= start && place < start + leastHead / 2);
    if (!isKept && starts.length <= MOST_PLACES) starts.push(place);
  }
  if (starts.length === 1) return clip(output, limit);
  const stretches = starts.sort((a, b) => a - b).map((start, at) => ({ text: output.slice(start, starts[at + 1]) }));
  // What a short stretch does not need of its share goes to the longer ones.
  let left = limit;
  for (const [at, stretch] of stretches.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    const share = Math.min(stretch.text.length, Math.floor(left / (stretches.length - at)));
    stretch.text = clip(stretch.text, share, HEAD_SHARE);
    left -= share;
  }
  return stretches.map(({ text }) => text).join('');
}
