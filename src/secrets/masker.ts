import { digest } from '../core/text.ts';
import { findKeys, PRIVATE_KEY } from './keys.ts';
import { KnownValues } from './known-values.ts';
import { findByPattern } from './patterns.ts';
import { isPlaceholder, looksRandom, type Secret } from './secret.ts';
import { findTokens } from './secretlint.ts';

export interface SecretMatch {
  /** Counted from 1. */
  line: number;
  kind: string;
  /** The mask for the value. Equal values have equal masks, so matches can be compared. */
  mask: string;
  /** False for a placeholder, or a value that may well be harmless. */
  certain: boolean;
  isGeneric: boolean;
}

export interface Masker {
  /** Replaces secrets with masks, and remembers them. The number of lines stays the same. */
  mask(text: string): Promise<string>;
  /** Every match, certain or not, in order. The values are remembered. */
  survey(text: string): Promise<SecretMatch[]>;
  /** Adds credentials that were found after the masker was made. */
  addKnown(values: string[]): void;
  /** Masks only the values that are already known. */
  hideKnown(text: string): string;
  /** Puts back the values that occur in `original`. Null if one of this masker's masks would remain. */
  restore(text: string, original: string): string | null;
}

type SecretSpan = Pick<Secret, 'start' | 'value'>;

const MASK = /\[masked:[\da-f]{8}\]/g;

/** `known` are literal values to mask wherever they appear, such as the API key. */
export function createMasker(known: string[]): Masker {
  const [given, remembered] = [new KnownValues(), new KnownValues()];
  const valuesByMask = new Map<string, string>();
  addKnown(known);

  function addKnown(values: string[]): void {
    for (const value of values.flatMap((each) => each.split('\n'))) {
      given.add(value.trim());
      remembered.add(value.trim());
    }
  }

  function maskFor(value: string): string {
    const mask = `[masked:${digest('sreview mask', value).slice(0, 8)}]`;
    valuesByMask.set(mask, value);
    return mask;
  }

  async function scan(text: string): Promise<Secret[]> {
    const credentials = [...given.findIn(text)].map((span) => ({
      ...span,
      kind: 'credential in use',
      certain: looksRandom(span.value) && !isPlaceholder(span.value),
    }));
    const secrets = withoutNested([
      ...(await findTokens(text)),
      ...findKeys(text),
      ...findByPattern(text),
      ...credentials,
    ]);
    // A short value with no digit may be an ordinary word, so it is masked only where it was found.
    for (const { value } of secrets) if (value.length >= 20 || /\d/.test(value)) remembered.add(value);
    return secrets;
  }

  function applyMasks(text: string, secrets: SecretSpan[]): string {
    let [masked, done] = ['', 0];
    for (const { start, value } of withoutNested([...secrets, ...remembered.findIn(text)])) {
      masked += text.slice(done, start) + maskFor(value.slice(Math.max(done - start, 0)));
      done = start + value.length;
    }
    return masked + text.slice(done);
  }

  async function survey(text: string): Promise<SecretMatch[]> {
    let [line, lineEnd] = [1, text.indexOf('\n')];
    return (await scan(text)).map(({ start, value, kind, certain, isGeneric = false }) => {
      for (; lineEnd >= 0 && lineEnd < start; lineEnd = text.indexOf('\n', lineEnd + 1)) line += 1;
      return { line, kind, mask: maskFor(value), certain, isGeneric };
    });
  }

  return {
    survey,
    addKnown,
    mask: async (text) => applyMasks(text, await scan(text)),
    hideKnown: (text) => applyMasks(text, []),
    restore(text, original) {
      let whole = true;
      const restored = text.replace(MASK, (mask) => {
        const value = valuesByMask.get(mask);
        if (value !== undefined && !original.includes(value)) whole = false;
        return value ?? mask;
      });
      return whole ? restored : null;
    },
  };
}

/** The certain matches. The lines of one private key, or matches of one kind on one line, count once. */
export function toReport(matches: SecretMatch[]): SecretMatch[] {
  return matches
    .filter(({ certain }) => certain)
    .filter(({ line, kind }, index, all) => {
      const previous = all[index - 1];
      return previous?.kind !== kind || line - previous.line > (kind === PRIVATE_KEY ? 1 : 0);
    });
}

/** Sorts spans by position and drops nested ones. Of two equal spans the first stays, as its kind is more exact. */
function withoutNested<Item extends SecretSpan>(spans: Item[]): Item[] {
  let end = 0;
  return spans
    .sort((one, other) => one.start - other.start || other.value.length - one.value.length)
    .filter(({ start, value }) => {
      const reachesFurther = start + value.length > end;
      end = Math.max(end, start + value.length);
      return reachesFurther;
    });
}
