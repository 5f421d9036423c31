import { StringDecoder } from 'node:string_decoder';
import { plainText, printable } from '../core/text.ts';

const HEAD = 100_000;
const TAIL = 200_000;

/** Keeps the head and the tail of a stream of any length. */
export class Output {
  readonly #decoder = new StringDecoder('utf8');
  #head = '';
  #tail = '';
  #cut = 0;

  add(bytes: Buffer): void {
    const text = this.#decoder.write(bytes);
    const room = HEAD - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 2 * TAIL) this.#trim();
  }

  /** Everything kept, as plain text. */
  end(): string {
    this.#tail += this.#decoder.end();
    this.#trim();
    const mark = this.#cut > 0 ? `\n[… ${this.#cut} characters cut …]\n` : '';
    // The cut may have fallen inside a surrogate pair.
    return printable(plainText(this.#head + mark + this.#tail)).replace(/\p{Cs}/gu, '');
  }

  #trim(): void {
    this.#cut += Math.max(0, this.#tail.length - TAIL);
    this.#tail = this.#tail.slice(-TAIL);
  }
}
