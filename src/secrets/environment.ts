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
  const headers = ['ANTHROPIC', 'OPENAI', 'SREVIEW_GENERATOR']
    .flatMap((prefix) => (variables[`${prefix}_CUSTOM_HEADERS`] ?? '').split('\n'))
    .map((header) => header.replace(/^[^:]*:\s*((Bearer|Basic) +)?/i, '').trim());
  // Masking a plain word or a common password would also mask its ordinary uses in the code.
  return [...named, ...headers].filter((value) => !PLAIN_WORD.test(value) && !COMMON_PASSWORD.test(value) && value);
}

/** Whether the value is a path, a flag or a number. A leading slash is not enough, since base64 can have one. */
function isSetting(name: string, value: string): boolean {
  if (/^(~|\.{0,2})\//.test(value)) return isWords(value) || existsSync(value);
  return /^--[a-z]/.test(value) || (/^\d+$/.test(value) && !/(PASS|PASSWORD|SECRET|TOKEN|KEY)$/i.test(name));
}
