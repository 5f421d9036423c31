// Patterns for secrets that secretlint misses, or matches together with the code around them. Every repetition is
// bounded, so that a huge line takes linear time and cannot overflow the stack.
import { orElse } from '../core/errors.ts';
import { isCredential, isMadeUp } from './doubts.ts';
import { COMMON_PASSWORD, isPlaceholder, looksRandom, type Secret } from './secret.ts';

const TOKENS: [kind: string, pattern: RegExp, blocks: boolean][] = [
  ['Anthropic API key', /\bsk-ant-[a-z]{2,8}\d\d-[\w-]{20,2000}/g, true],
  ['OpenAI API key', /\bsk-(?:proj|svcacct|admin)-[\w-]{40,2000}/g, true],
  ['Stripe key', /\b(?:[sr]k_live|whsec)_[A-Za-z\d]{20,2000}/g, true],
  ['Stripe test key', /\b[sr]k_test_[A-Za-z\d]{20,2000}/g, false],
  ['Google OAuth secret', /\b(?:GOCSPX-[\w-]{24,2000}|ya29\.[\w-]{40,2000})/g, true],
  // These are often public by design, or long expired.
  ['Google API key', /\bAIza[\w-]{35}/g, false],
  ['JSON web token', /(?<![\w-])eyJ[\w-]{10,1000}\.eyJ[\w-]{10,8000}\.[\w-]{20,2000}/g, false],
  ['PyPI token', /\bpypi-AgE[\w-]{50,2000}/g, true],
  ['DigitalOcean token', /\bdo[opr]_v1_[\da-f]{64}/g, true],
  ['age key', /\bAGE-SECRET-KEY-1[A-Z\d]{58}/g, true],
];

/** No quotes, brackets or substitutions, so that a mask cannot cover code that runs. */
const IN_URL = /:\/\/([^\s:/@'"`]{0,100}):([^\s/@'"`\\$(){}<>[\]|;]{1,200})@([\w.-]{1,200})/dg;
const NAME =
  /passw(?:or)?d|passphrase|secret|token|(?:api|access|account|private|secret|signing|encryption)[_-]?key(?:_base)?|(?<![a-z])p(?:ass|wd)/;
const EQUALS = /(?:\\?["'])?\]?[ \t]{0,20}(?::=|=>|[:=])/;
/** Other syntax between a name and its value. It is common in ordinary code, so the value must also look random. */
const SEPARATORS = [
  /(?:\??:[\w&'.<>[\]| ]{1,40}| {1,20}string {1,20})=(?= ?["'`])/, // key: string = "…"
  /["']?[\])]? ?(?:\|\||\?\?|\?:|or)(?= ?["'`])/, // env.TOKEN || "…"
  /["'],(?: ?default ?=)?(?= ?["'`])/, // getenv("TOKEN", "…")
  />(?=[^\s<]{8,300}<\/)/, // <password>…</password>
  / (?<=\bENV \w{1,80} )/, // ENV TOKEN …
];
const VALUE = /[ \t]{0,20}(\\?["'`]|)([\w!#%&*+./=?@^~$-]{8,300})(?=(.|$))/;
const ASSIGNED = new RegExp(
  `(${NAME.source})(?:(${SEPARATORS.map(({ source }) => source).join('|')})|${EQUALS.source})${VALUE.source}`,
  'dgis',
);
/** Django's keys contain brackets and so could hide code. One that does is reported even in a test. */
const DJANGO_KEY = /SECRET_KEY(?:["'],| ?=) ?(["'])([\w!#%&*+=@^$()-]{32,100})\1/dg;
const AUTHORIZATION = /\b(?:Bearer|Basic) ([\w+./~-]{20,2000}={0,2})/dg;
const LOCAL_HOST = /^[^.]*$|^(127\.|0\.0\.0\.0)|(^|\.)(example(\.\w+)?|test|invalid|local|localhost)$/;
const SHORTEST_IN_URL = 10;
const LONGEST_NAME = 80;
const SURROUNDINGS = 200;

export function findByPattern(text: string): Secret[] {
  return [
    ...findPrefixed(text),
    ...findInUrls(text),
    ...findDjangoKeys(text),
    ...findAssigned(text),
    ...findInHeaders(text),
  ];
}

function* findPrefixed(text: string): Generator<Secret> {
  for (const [kind, pattern, blocks] of TOKENS) {
    for (const { 0: value, index } of text.matchAll(pattern)) {
      yield { start: index, value, kind, certain: blocks && !isPlaceholder(value) };
    }
  }
}

function* findInUrls(text: string): Generator<Secret> {
  for (const match of text.matchAll(IN_URL)) {
    const [, user, value = '', host = ''] = match;
    if (value.length < 4 || value === user || COMMON_PASSWORD.test(value) || isPlaceholder(value)) continue;
    const password = orElse(() => decodeURIComponent(value), value);
    const isRandom = password.length >= SHORTEST_IN_URL && looksRandom(password) && !isMadeUp(password);
    const certain = isRandom && !LOCAL_HOST.test(host);
    yield { start: startOf(match, 2), value, kind: 'password in a URL', certain, isGeneric: true };
  }
}

function* findAssigned(text: string): Generator<Secret> {
  for (const match of text.matchAll(ASSIGNED)) {
    const [, nameEnd = '', separator, quote = '', value = '', next = ''] = match;
    const isWhole = quote ? quote.startsWith(next) : separator === '>' || /^[\s"';]?$/.test(next);
    if (!isWhole || !/\d/.test(value) || !/[a-z]/i.test(value) || isPlaceholder(value) || COMMON_PASSWORD.test(value))
      continue;
    const isRandom = value.length >= 12 && looksRandom(value);
    if (separator && !isRandom) continue;
    // Without quotes it may be an expression, and a reference or a path holds no secret.
    if (
      /^(\$|\.{0,2}\/\w+\/|%\w+%)/.test(value) ||
      (!isRandom && (!quote || /^[a-z\d]+([-_./][a-z\d]+)+$/i.test(value)))
    )
      continue;
    const around = (length: number, end: number): string => text.slice(Math.max(match.index - length, 0), end);
    const name = `${/[\w-]*$/.exec(around(LONGEST_NAME, match.index))?.[0]}${nameEnd}`;
    const certain = isRandom && isCredential(name, value, around(SURROUNDINGS, match.index + SURROUNDINGS));
    yield { start: startOf(match, 4), value, kind: 'password or key', certain, isGeneric: true };
  }
}

function* findDjangoKeys(text: string): Generator<Secret> {
  for (const match of text.matchAll(DJANGO_KEY)) {
    const [, , value = ''] = match;
    const key = value.replace(/^django-insecure-/, '');
    if (!looksRandom(key) || isPlaceholder(value)) continue;
    const isGeneric = !key.includes('(');
    yield {
      start: startOf(match, 2),
      value,
      kind: 'password or key',
      certain: key === value && !isMadeUp(key),
      isGeneric,
    };
  }
}

function* findInHeaders(text: string): Generator<Secret> {
  for (const match of text.matchAll(AUTHORIZATION)) {
    const [, value = ''] = match;
    if (!looksRandom(value)) continue;
    yield { start: startOf(match, 1), value, kind: 'authorization header', certain: false };
  }
}

function startOf(match: RegExpMatchArray, group: number): number {
  return match.indices?.[group]?.[0] ?? 0;
}
