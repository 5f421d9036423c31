import { orElse } from './errors.ts';

/** The English name of a language tag such as `pt-BR`, or undefined where it names none. */
export function languageName(tag: string): string | undefined {
  return orElse(() => new Intl.DisplayNames('en', { type: 'language', fallback: 'none' }).of(tag), undefined);
}
