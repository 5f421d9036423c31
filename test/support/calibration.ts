// Scripted reviewers for the bundled cases, which unlike a real one may look at the answers.
import { filesOf, layer, loadCases } from '../../src/calibrate/cases.ts';
import { prompt } from '../../src/core/prompts.ts';
import { aClaim, citationsFor, systemOf, verdictOn } from './replies.ts';

export const CASES = loadCases();

export const isSelfReview = (request) => !systemOf(request).includes(prompt('review/role'));

/** Self-review has two earlier turns before the packet. */
export const withoutHistory = (request) => ({
  ...request,
  messages: request.messages.slice(isSelfReview(request) ? 2 : 0),
});

/** The case that a request is about, if it is about one. */
export function caseOf(request) {
  const sent = JSON.stringify(request.messages);
  return CASES.find((each) => sent.includes(JSON.stringify(each.request).slice(1, -1)));
}

/** A claim on the first line of the bug's place. */
export function atTheBug(source, fields = {}) {
  const [{ path, from, to }] = source.bug.places;
  const lines = filesOf(source, 'after').get(path).toString().split('\n');
  const offset = lines.slice(from - 1, to).findIndex((line) => line.trim().length > 10);
  return aClaim({ path, line: from + offset, quote: lines[from + offset - 1], ...fields });
}

/** A claim on a changed line in a file where the bug is not. */
export function elsewhere(request, fields = {}) {
  const places = caseOf(request).bug?.places ?? [];
  const citation = citationsFor(request).find(({ path }) => !places.some((place) => place.path === path));
  return aClaim({ ...citation, ...fields });
}

export function witnessRepro(source) {
  const [[path, content]] = layer(source, 'witness');
  return { path, content: content.toString(), ...source.bug.witness };
}

/** A reviewer that submits the claims which `claimsFor(source, request)` gives. */
export const reviewer = (claimsFor) => (sent) => {
  const request = withoutHistory(sent);
  return verdictOn(request, { findings: claimsFor(caseOf(request), request) });
};

export const sharp = reviewer((source) => (source?.bug ? [atTheBug(source)] : []));
export const rubberStamp = reviewer(() => []);
