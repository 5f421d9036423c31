// Reasons to think that a value which looks like a secret is none. It is then masked, but blocks nothing.
import { isPlaceholder } from './secret.ts';

/** Names, as lower-case words, whose value grants nothing. */
const HARMLESS_NAMES = [
  /\b(public|publishable|anon|hashed|encrypted|sealed|test|fake|mock|dummy|demo|sample|example|invalid|expired)\b/,
  /^(vite|react app|vue app|gatsby) /, // built into a web page
  /\b(site|page|next|continuation|cursor|sync|resume|csrf|xsrf|verification|idempotency) token$/,
  /\bsearch (only )?api key$/,
];
/** A token may be a coin, a lexer's or a page's. These words make it a credential. */
const CREDENTIAL_TOKEN = /\b(access|api|auth|oauth|bearer|refresh|bot|admin|deploy|personal|private|secret|session)\b/;
const HARMLESS_VALUES = [
  /^0x[\da-f]{40}$/i, // an Ethereum address
  /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i, // a UUID
  /^(pk[._]|phc_|pub[\da-f_-])/, // keys for browsers: Stripe, Mapbox, PostHog, Datadog
  /^(pbkdf2|argon2|bcrypt|scrypt|sha\d+|md5)[\w-]*[$-]|^(ENC|AQICAH|AQECAH)/, // hashed or encrypted
  /\.\.\./, // shortened
  // Published with Azurite, the Cosmos DB emulator, and Hardhat and Anvil.
  /^(Eby8vdM02xNOcqFl|C2y6yDjf5\/R\+ob0N|(0x)?(ac0974bec39a17e3|59c6995e998f97a5|5de4111afa1a4b94))/,
];
/** The addresses of Solana, Tron, Stellar and Cosmos, and a hash that serves as an id. */
const COIN = /^([1-9A-HJ-NP-Za-km-z]{43,44}|T[1-9A-HJ-NP-Za-km-z]{33}|[CG][A-Z2-7]{55}|[a-z]+1[a-z\d]{38,58}|0x\w+)$/;
/** Algolia's keys for searching are written into web pages. */
const SEARCH_SETTINGS = /algolia|docsearch|indexName/i;
const SHORTEST = { password: 12, key: 20, token: 24 };

/** Whether a random-looking value, assigned to `name`, can only be a credential. */
export function isCredential(name: string, value: string, surroundings: string): boolean {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .replace(/[\W_]+/g, ' ')
    .trim()
    .toLowerCase();
  if (HARMLESS_NAMES.some((pattern) => pattern.test(words))) return false;
  if (HARMLESS_VALUES.some((pattern) => pattern.test(value)) || isMadeUp(value)) return false;
  if (/p(ass\w*|wd)$/.test(words)) return value.length >= SHORTEST.password;
  if (words === 'api key' && SEARCH_SETTINGS.test(surroundings)) return false;
  if (!words.endsWith('token')) return value.length >= SHORTEST.key;
  const isVariable = !/[a-z]/.test(name) && !COIN.test(value);
  return value.length >= SHORTEST.token && (isVariable || CREDENTIAL_TOKEN.test(words));
}

/** Typed as a stand-in: a run such as `abc123`, a repeat, or a placeholder in base64. */
export function isMadeUp(value: string): boolean {
  const codes = Array.from(value.toLowerCase(), (character) => character.charCodeAt(0));
  const follows = (gap: number): number => codes.filter((code, at) => code - (codes[at - gap] ?? 0) === 1).length;
  const decoded = Buffer.from(value, 'base64').toString('latin1');
  return (
    Math.max(follows(1), follows(2)) >= value.length / 2 ||
    /^(.{1,16}?)\1+$/.test(value) ||
    (/^[ -~]+$/.test(decoded) && (isPlaceholder(decoded) || /passw|secret/i.test(decoded)))
  );
}
