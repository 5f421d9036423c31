/** A value to mask, which lies within one line. */
export interface Secret {
  start: number;
  value: string;
  kind: string;
  /** False for what is worth hiding but too doubtful to block a change. */
  certain: boolean;
  /** Nothing ties it to a service, so one that was made for a test looks just the same. */
  isGeneric?: boolean;
}

const PLACEHOLDER =
  /example|sample|placeholder|dummy|change[-_]?(me|it)|redacted|your[-_]|(^|[-_])(fake|test|mock)([-_]|$)|x{6}|0{8}|\*{4}/i;

export const COMMON_PASSWORD =
  /^(my|db|the)?[-_]?(pass(word|wd)?|pwd|pw|secret|token|admin|root|guest|user|postgres|mysql|x-oauth-basic)\d{0,3}$|^%\w+%?$/i;

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

/** The share of adjacent characters that differ in class (lower, upper, digit, other). It is high for random text. */
export function classChangeRate(value: string): number {
  return ((value.match(/[a-z]+|[A-Z]+|\d+|[^a-zA-Z\d]+/g)?.length ?? 1) - 1) / value.length;
}

/** Names such as `config.oauth2Token` are mostly runs of three letters or more, with a vowel, in one case. */
export function isWords(value: string): boolean {
  const words = value
    .match(/[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])/g)
    ?.filter((word) => word.length > 2 && /[aeiouy]/i.test(word));
  return (words ?? []).join('').length >= value.replace(/[\W_]/g, '').length * 0.7;
}

export function looksRandom(value: string): boolean {
  return classChangeRate(value) >= 0.3 && !isWords(value);
}
