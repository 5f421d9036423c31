import { existsSync } from 'node:fs';
import { COMMON_PASSWORD, isWords } from './secret.ts';

const SECRET_NAME = /(^|_)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?)(_|$)|(APIKEY|TOKEN|SECRET|PASSWORD)$/i;
const HARMLESS_NAME = /(^|_)(PUBLIC|PUBLISHABLE)_|_(FILE|PATH|DIR)$|^GIT_CONFIG_KEY_/i;
const PLAIN_WORD = /^([A-Za-z][a-z]{0,15}|[A-Z]{1,16})$/;

/** The values that must not reach a model or a report. */
export function secretsIn(variables: Record<string, string | undefined>): string[] {
  const named = Object.entries(variables).flatMap(([name, value = '']) =>
    SECRET_NAME.test(name) && !HARMLESS_NAME.test(name) && !isSetting(name, value) ? [value] : [],
  );
  const headers = (variables.ANTHROPIC_CUSTOM_HEADERS ?? '')
    .split('\n')
    .map((header) => header.replace(/^[^:]*:\s*((Bearer|Basic) +)?/i, '').trim());
  // Wherever else such a word stands, it is just that word.
  return [...named, ...headers].filter((value) => !PLAIN_WORD.test(value) && !COMMON_PASSWORD.test(value) && value);
}

/** A path, a flag or an amount. A key in base64 may begin with a slash too. */
function isSetting(name: string, value: string): boolean {
  if (/^(~|\.{0,2})\//.test(value)) return isWords(value) || existsSync(value);
  return /^--[a-z]/.test(value) || (/^\d+$/.test(value) && !/(PASS|PASSWORD|SECRET|TOKEN|KEY)$/i.test(name));
}
