import { commentBodies } from '../comments.ts';

/** What GitLab links or restyles, beyond the mentions, addresses and issue numbers that all our Markdown makes code. */
const SPECIAL = new RegExp(
  [
    /[!&]\d/, // merge requests and epics
    /\$(?!\d+\.\d)/, // snippets and mathematics; an amount of money has its backslash
    /[~%][^.,;:)]/, // labels, milestones and placeholders
    /\[\w+:|\[\[|\*iteration:/, // [issue:1] and its like, wiki pages, iterations
    /\/[\w.-]+>/, // projects
    /\b[A-Z][A-Z\d_]+-\d/, // the keys of issue trackers
    /(?<![\da-z])[\da-f]{7,64}(?![\da-z])/, // commits
    /[{[][+-]|:[\w+-]+:/, // inline diffs and emoji
  ]
    .map(({ source }) => source)
    .join('|'),
);

/** The parts of sreview's own Markdown, in which every backtick, `*` and `<` of untrusted prose is escaped. */
const PART = new RegExp(
  [
    /^(?<fence> ?`{3,})[^`\n]*\n(?:[^\n]*\n)*?\k<fence>$/,
    /^<(?:!--|\/?details>).*/,
    /<code>.*?<\/code>/,
    /(?<span>`+)[^`\n].*?(?<!`)\k<span>(?!`)/,
    /(?:\\.|[^\s`*<\\])+/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gm',
);

/** GitLab runs a line such as `/approve` as a quick action, with the token's rights. */
const QUICK_ACTION = /^\/[a-z]/im;

/** sreview's Markdown, with nothing left that GitLab would run or link. A second pass changes nothing. */
function inertInGitLab(markdown: string): string {
  return markdown.replace(PART, (part: string, fence: string | undefined) => {
    // Older servers find code blocks by a pattern that the code can mislead. Markdown drops the indent of an indented block.
    if (fence) return QUICK_ACTION.test(part) ? part.replace(/^/gm, ' ') : part;
    if (/^[`<]/.test(part)) return part;
    // A tag, because backticks would fuse with those of a code span next to the word.
    return SPECIAL.test(part.replace(/\\(.)/g, '$1')) ? `<code>${part}</code>` : part;
  });
}

export const NOUN = 'merge request';

export const bodies = commentBodies({
  noun: NOUN,
  // GitLab takes a million characters, and the tags make a text at most six times as long.
  limitBytes: 160_000,
  ifWrong: 'If a finding is wrong, a maintainer can run the pipeline with its id in `SREVIEW_DISMISS`.',
  // The comment is on the last of the quoted lines.
  suggestionLabel: ({ line, endLine }) => `suggestion:-${endLine - line}+0`,
  finish: inertInGitLab,
});
