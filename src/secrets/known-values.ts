/** Anything shorter would also be found in ordinary text. */
const SHORTEST_VALUE = 8;
/** No credential is longer, and searching for a long run of repeats takes quadratic time. */
const LONGEST_VALUE = 4096;

/** A set of literal values that can be searched for in one pass, however many there are. */
export class KnownValues {
  private readonly byOpening = new Map<string, Set<string>>();
  private openings: RegExp | undefined;

  add(value: string): void {
    if (value.length < SHORTEST_VALUE || value.length > LONGEST_VALUE) return;
    const opening = value.slice(0, SHORTEST_VALUE);
    if (!this.byOpening.has(opening)) this.openings = undefined;
    this.byOpening.set(opening, (this.byOpening.get(opening) ?? new Set<string>()).add(value));
  }

  /** Every occurrence, overlapping ones too. */
  *findIn(text: string): Generator<{ start: number; value: string }> {
    if (this.byOpening.size === 0) return;
    this.openings ??= new RegExp(
      [...this.byOpening.keys()].map((key) => key.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('|'),
      'g',
    );
    const { openings } = this;
    for (let from = 0; ; ) {
      openings.lastIndex = from;
      const match = openings.exec(text);
      if (!match) return;
      for (const value of this.byOpening.get(match[0]) ?? []) {
        if (text.startsWith(value, match.index)) yield { start: match.index, value };
      }
      from = match.index + 1;
    }
  }
}
