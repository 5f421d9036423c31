// Where a line of prose may end. Chinese, Japanese, Thai and their neighbours put no space between words.

/** A long run is taken in parts, since segmenting takes quadratic time in Node 20. */
const UNSPACED_RUN =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー・\u3001-\u303f\uff01-\uff60]{1,500}/gu;
const NEVER_FIRST = /[\s\p{Pe}\p{Pf}\p{Po}\p{Pc}\p{M}\p{Lm}=]/u;
const NEVER_LAST = /[\s\p{Ps}\p{Pi}/\\_=-]/u;
/** Code in backticks, and the names in a path, which may be in those scripts too. */
const UNBROKEN = /`[^`]*`|(?:\/[^\s/、。，]{1,30}?|[\p{sc=Han}\p{sc=Katakana}ー]{1,10})(?:(?=\/)|\.[A-Za-z]\w*)/gu;

let segmenter: Intl.Segmenter | undefined;

function breaksBetweenUnspacedWords(text: string): number[] {
  const breaks = [...text.matchAll(UNSPACED_RUN)].flatMap(({ 0: run, index: start }) => {
    segmenter ??= new Intl.Segmenter('und', { granularity: 'word' });
    return [...Array.from(segmenter.segment(run), ({ index }) => start + index), start + run.length];
  });
  if (breaks.length === 0) return [];
  const isInside = new Uint8Array(text.length);
  for (const { 0: span, index } of text.matchAll(UNBROKEN)) isInside.fill(1, index + 1, index + span.length);
  return breaks.filter(
    (at) => !isInside[at] && !NEVER_LAST.test(text[at - 1] ?? ' ') && !NEVER_FIRST.test(text[at] ?? ' '),
  );
}

/** A paragraph in the pieces that stay on one line. Each has the spaces that come before it. */
export function unbrokenPieces(paragraph: string): string[] {
  const atSpaces = Array.from(paragraph.matchAll(/(?<=\S) /g), ({ index }) => index);
  const starts = [...new Set([0, ...atSpaces, ...breaksBetweenUnspacedWords(paragraph)])].sort((a, b) => a - b);
  return starts.map((start, index) => paragraph.slice(start, starts[index + 1]));
}
