// An agent gets a copy of its login, so that nothing it writes can run later outside the sandbox. Only the tokens in
// that copy go back, since a refresh may have made the user's own invalid.

import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { applyEdits, type JSONPath, modify } from 'jsonc-parser';
import { orElse } from '../../core/errors.ts';
import { writeAtomically } from '../../core/files.ts';
import { crossesLink, modeOf, realPath, textOf } from '../../core/paths.ts';

const LARGEST_LOGIN_BYTES = 2 ** 20;

const TOKEN_KEY = /^((access|refresh|id)_?(token)?|token)$/i;
const EXPIRY_KEY = /^(expires(_?at)?|expiry(_?date)?|last_?refresh)$/i;
const API_KEY = /^\w*api_?key$|^\w*(secret|token)$/i;
/** A long value after a name that says what it is, as in YAML, TOML, a `.env` file or a header. */
const NAMED_VALUE = /(?:(?:api[_-]?key|token|secret|password)["']?[ \t]*[:=][ \t]*["']?|Bearer )([\w.~+/=-]{16,})/gi;
/** After a bare `key`, or as the whole file, a value may as well be a name, such as a model's. */
const BARE_VALUE = /(?:key["']?[ \t]*[:=][ \t]*["']?|^(?=[^\s=]+=*\s*$))([\w.~+/=-]{16,})/gi;
const UNBROKEN = /[A-Za-z\d]{16}/;
/** Has nothing that a client could expand as a command, a variable or a path. */
const PLAIN_VALUE = /^\w[\w.~+/=:-]{0,16000}$/;

interface JsonLeaf {
  path: JSONPath;
  value: unknown;
}

function leavesOf(value: unknown, path: JSONPath = []): JsonLeaf[] {
  if (typeof value !== 'object' || value === null) return [{ path, value }];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, Array.isArray(value) ? +key : key]));
}

function leavesNamed(json: string, ...names: RegExp[]): JsonLeaf[] {
  const leaves = orElse(() => leavesOf(JSON.parse(json)), []);
  return leaves.filter(({ path }) => names.some((name) => name.test(String(path.at(-1)))));
}

/** The tokens and keys in a file. Outside JSON, only a long value with a digit counts. */
export function credentialsIn(text: string): string[] {
  const named = leavesNamed(text, TOKEN_KEY, API_KEY).flatMap(
    ({ value }) => (typeof value === 'string' && value) || [],
  );
  const valuesOf = (pattern: RegExp): string[] =>
    [...text.matchAll(pattern)].map(([, value = '']) => value).filter((value) => /\d/.test(value));
  return [
    ...new Set([...named, ...valuesOf(NAMED_VALUE), ...valuesOf(BARE_VALUE).filter((value) => UNBROKEN.test(value))]),
  ];
}

/** `own` with the tokens that were refreshed between `lent` and `now`. If the user has refreshed them too, theirs stay. */
export function withRefreshedTokens(own: string, lent: string, now: string): string {
  const tokensOf = (json: string): Map<string, unknown> =>
    new Map(leavesNamed(json, TOKEN_KEY, EXPIRY_KEY).map(({ path, value }) => [JSON.stringify(path), value]));
  const [owned, before, after] = [tokensOf(own), tokensOf(lent), tokensOf(now)];
  if ([...before].some(([path, value]) => owned.get(path) !== value)) return own;
  let text = own;
  for (const [path, old] of before) {
    const value = after.get(path);
    if (value !== old && typeof value === typeof old && PLAIN_VALUE.test(String(value)))
      text = applyEdits(text, modify(text, JSON.parse(path), value, {}));
  }
  return text;
}

/** The agent may have put a link, a pipe or a huge file in its place. Each reads as empty. */
export function readLentFile(home: string, path: string): string {
  if (crossesLink(home, path)) return '';
  return orElse(() => {
    const file = openSync(join(home, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = fstatSync(file);
      return stats.isFile() && stats.size <= LARGEST_LOGIN_BYTES ? readFileSync(file, 'utf8') : '';
    } finally {
      closeSync(file);
    }
  }, '');
}

/** Writes refreshed tokens into the user's file. Gives the text that the next refresh starts from. */
export function saveRefreshedTokens(source: string, lent: string, now: string): string {
  const own = textOf(source);
  const updated = withRefreshedTokens(own, lent, now);
  if (updated === own) return lent;
  writeAtomically(realPath(source) ?? source, updated, (modeOf(source) ?? 0o600) & 0o777);
  return withRefreshedTokens(lent, lent, now);
}
