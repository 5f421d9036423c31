import type { Part } from '../change/split.ts';
import type { Requirement } from '../core/report.ts';
import type { Document } from '../rules/criteria.ts';

/** A cited violation beats "met", which beats a part that could not tell. */
const PRECEDENCE: Requirement['status'][] = ['unmet', 'met', 'unknown'];

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
const withoutBullet = (text: string): string => text.replace(/^\s*([-*+]|\d+[.)])\s+(\[[ x]\]\s+)?/, '');
const keyOf = (text: string): string => ` ${wordsOf(withoutBullet(text)).join(' ')} `;

/** Words that a reviewer may drop in taking a sentence apart. */
const JOINERS = new Set('a also an and as be both but is it must should that the them then to'.split(' '));
const termsOf = (text: string): string[] => wordsOf(withoutBullet(text)).filter((word) => !JOINERS.has(word));

function isPieceOf(item: string, text: string): boolean {
  const whole = new Set(termsOf(item));
  return termsOf(text).every((term) => whole.has(term));
}

export function mergeRequirements(requirements: Requirement[]): Requirement[] {
  const merged = new Map<string, Requirement>();
  for (const requirement of requirements) {
    const key = keyOf(requirement.text);
    const known = merged.get(key);
    if (!known || PRECEDENCE.indexOf(requirement.status) < PRECEDENCE.indexOf(known.status))
      merged.set(key, requirement);
  }
  return [...merged.values()];
}

/** The bullets and sentences of the user's requirements. */
function itemsOf(documents: Document[]): string[] {
  return documents
    .flatMap(({ text }) => text.replace(/^#+ .*$/gm, '').split(/\n\s*\n|\n(?=\s*(?:[-*+]|\d+[.)])\s)/))
    .flatMap((block) => withoutBullet(block).split(/(?<=[.!?])\s+(?=\p{Lu})/u))
    .map((item) => item.replace(/\s+/g, ' ').trim())
    .filter((item) => wordsOf(item).length > 0);
}

/** What the user asked for that no part settled, in the user's own words, so that no reviewer's words reach another. */
export function unsettled(documents: Document[], merged: Requirement[]): string[] {
  return itemsOf(documents).filter((item) => {
    const about = merged.filter(({ text }) => isPieceOf(item, text) || keyOf(text).includes(keyOf(item)));
    const covered = new Set(about.flatMap(({ text }) => termsOf(text)));
    return about.some(({ status }) => status === 'unknown') || !termsOf(item).every((term) => covered.has(term));
  });
}

/** What the user asked for that no reviewer spoke of, even in other words. */
export function unanswered(documents: Document[], merged: Requirement[]): Requirement[] {
  const rewords = (item: string, { text }: Requirement): boolean => {
    const [wanted, said] = [termsOf(item), termsOf(text)];
    return !isPieceOf(item, text) && wanted.filter((term) => said.includes(term)).length > wanted.length / 2;
  };
  return unsettled(documents, merged)
    .filter((item) => !merged.some((requirement) => rewords(item, requirement)))
    .map((text) => ({ text, evidence: 'The reviewer did not say.', status: 'unknown' }));
}

/** The part that shares the most words with the open requirements. */
export function likeliestPart(parts: Part[], open: string[]): Part {
  const wanted = [...new Set(open.flatMap(wordsOf))].filter((word) => word.length > 3);
  const scored = parts.map((part) => {
    const lines = part.flatMap((file) => [
      file.path,
      ...file.hunks.flatMap((hunk) => hunk.lines.map(({ text }) => text)),
    ]);
    const text = lines.join('\n').toLowerCase();
    return { part, score: wanted.filter((word) => text.includes(word)).length };
  });
  return scored.reduce((best, next) => (next.score > best.score ? next : best)).part;
}
