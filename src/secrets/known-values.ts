/** Anything shorter would also be found in ordinary text. */
const SHORTEST_VALUE = 8;
/** No credential is longer, and searching for a long run of repeats takes quadratic time. */
const LONGEST_VALUE = 4096;

/** A set of literal values that can be searched for in one pass, however many there are. */
export class KnownValues {
  private readonly byPrefix = new Map<string, Set<string>>();
  private prefixes: RegExp | undefined;

  add(value: string): void {
    if (value.length < SHORTEST_VALUE || value.length > LONGEST_VALUE) return;
    const prefix = value.slice(0, SHORTEST_VALUE);
    if (!this.byPrefix.has(prefix)) this.prefixes = undefined;
    this.byPrefix.set(prefix, (this.byPrefix.get(prefix) ?? new Set<string>()).add(value));
  }

  /** Every occurrence, overlapping ones too. */
  *findIn(text: string): Generator<{ start: number; value: string }> {
    if (this.byPrefix.size === 0) return;
    this.prefixes ??= new RegExp(
      [...this.byPrefix.keys()].map((key) => key.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('|'),
      'g',
    );
    const { prefixes } = this;
    for (let from = 0; ; ) {
      prefixes.lastIndex = from;
      const match = prefixes.exec(text);
      if (!match) return;
      for (const value of this.byPrefix.get(match[0]) ?? []) {
        if (text.startsWith(value, match.index)) yield { start: match.index, value };
      }
      from = match.index + 1;
    }
  }
}
