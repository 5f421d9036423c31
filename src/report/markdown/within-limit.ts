import { count } from '../../core/text.ts';
import { paragraphs } from './escape.ts';

export interface MarkdownSection {
  full: string;
  /** What to show where there is no room for all of it. */
  brief?: string;
  /** The content is also shown elsewhere, so this section is shortened first. */
  repeated?: boolean;
}

const NOTICE_BYTES = 200;

/**
 * Joins sections within a size limit. Every section is given its brief form before any is given its full one,
 * and earlier sections go first. Only whole sections are cut, so no code block is ever left open.
 */
export function withinLimit(sections: MarkdownSection[], limitBytes: number): string {
  const size = (text: string): number => Buffer.byteLength(text) + 2;
  const wanted = sections.filter(({ full }) => full);
  let room = limitBytes - NOTICE_BYTES;
  const take = (bytes: number): boolean => {
    if (bytes > room) return false;
    room -= bytes;
    return true;
  };

  const kept = wanted.filter(({ full, brief = full }) => take(size(brief)));
  const byNeed = [...kept.filter(({ repeated }) => !repeated), ...kept.filter(({ repeated }) => repeated)];
  const whole = new Set(byNeed.filter(({ full, brief = full }) => take(size(full) - size(brief))));
  const shown = kept.map((section) => (whole.has(section) ? section.full : (section.brief ?? '')));
  const cut = wanted.length - whole.size;
  const notice = `_To fit a size limit, ${count(cut, 'section was', 'sections were')} shortened or left out. \`--format json\` has everything._`;
  return paragraphs([...shown, cut > 0 && notice]);
}
