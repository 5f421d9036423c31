import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';

/** Text without colour codes, with LF line ends. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(/\r+\n?/g, '\n');
}

/** Shows control and direction-changing characters as escapes, so that untrusted text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Keeps the head and the tail of a long text, and marks the cut. */
export function clip(text: string, limit: number, headShare: number = 1 / 3): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, Math.floor(limit * headShare)).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(text.length - limit + head.length).replace(/^[\udc00-\udfff]/, '');
  return `${head}\n[… ${text.length - head.length - tail.length} characters cut …]\n${tail}`;
}

export const squeeze = (text: string): string => text.trim().replace(/\s{2,}|[^\S ]/g, ' ');

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** The first few, and how many more there are. */
export function listSome(items: string[], most = 5): string {
  return items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '');
}

export function digest(...parts: string[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest('hex');
}

/** One word of a shell command, quoted if it must be. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
