import { commentBodies } from '../comments.ts';

export const { inlineBody, summaryBody, bodyOnceFixed } = commentBodies({
  noun: 'pull request',
  // GitHub's limit is in characters. Counting bytes always stays within it.
  limitBytes: 65_536,
  ifWrong:
    "If a finding is wrong, a maintainer can rerun the job with its id in the action's `dismiss` input, or with `--dismiss ID`.",
  suggestionLabel: () => 'suggestion',
});
