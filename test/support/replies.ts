// Scripted turns for the two roles, and ways to read what they were sent.

export const call = (name, input) => ({ calls: [{ name, input }] });
export const write = (path, content) => ({ name: 'write_file', input: { path, content } });
export const finish = (input = {}) => ({ name: 'finish', input: { summary: 'Done.', ...input } });

/** One generator turn that writes these files and hands over. */
export const generation = (files, input = {}) => ({
  calls: [...Object.entries(files).map(([path, content]) => write(path, content)), finish(input)],
});

export const isReviewer = (request) => request.tools.some(({ name }) => name === 'submit_review');

const textOf = (content) =>
  typeof content === 'string' ? content : content.map((block) => block.text ?? textOf(block.content ?? '')).join('');

export const openingOf = (request) => textOf(request.messages[0].content);
export const systemOf = (request) => textOf(request.system);
export const lastSaid = (request) => textOf(request.messages.at(-1).content);

/** A changed line from each file in a reviewer's diff. */
export function citationsFor(request) {
  const diff = openingOf(request).split('\n# Diff\n').at(-1);
  return diff
    .split(/^=== /m)
    .slice(1)
    .flatMap((section) => {
      const quote = /^[ \d]*[+-](.*\S.*)$/m.exec(section.slice(section.indexOf('\n')))?.[1];
      const name = /^(".*?(?<!\\)"(?= )|\S+)/.exec(section)[1];
      return quote ? [{ path: name.startsWith('"') ? JSON.parse(name) : name, quote, line: 1 }] : [];
    });
}

export const aClaim = (fields) => ({
  title: 'It is wrong',
  detail: 'The result is wrong.',
  scenario: 'Any input gives the wrong result.',
  criterion: 'Correctness',
  suggestion: null,
  repro: null,
  line: 1,
  category: 'functionality',
  severity: 'major',
  ...fields,
});

/** A valid review of whatever `request` holds. It approves, unless `fields` has findings. */
export const verdictOn = (request, fields = {}) =>
  call('submit_review', {
    inspected: citationsFor(request),
    findings: [],
    requirements: [],
    strongest_case: { scenario: 'An empty input.', evidence: 'It is handled.', outcome: 'holds' },
    scores: { design: 4, originality: 4, craft: 4, functionality: 4 },
    summary: 'Looked at.',
    ...fields,
  });

export const approve = (request) => verdictOn(request);
export const findings =
  (...claims) =>
  (request) =>
    verdictOn(request, { findings: claims.map(aClaim) });

/** A script of turns taken in order, each a reply or a function of the request. The last repeats. */
export const turns =
  (...list) =>
  (request, index) => {
    const turn = list[Math.min(index, list.length - 1)];
    return typeof turn === 'function' ? turn(request) : turn;
  };

/** A script for each role, taken by conversation, so that a refused hand-over does not use up a reviewer's turn. */
export function byRole({ reviewer = [], generator = [] }) {
  const begun = { reviewer: 0, generator: 0 };
  return (request) => {
    const role = isReviewer(request) ? 'reviewer' : 'generator';
    if (request.messages.length === 1) begun[role]++;
    return turns(...{ reviewer, generator }[role])(request, begun[role] - 1);
  };
}
