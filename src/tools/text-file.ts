import { isUtf8 } from 'node:buffer';

export interface Span {
  start: number;
  end: number;
}

/** A file's text, which is written back in its own encoding and line endings. Null where the encoding cannot hold it. */
export interface TextFile {
  text: string;
  /** Where a text occurs, whatever line endings either has. */
  find(wanted: string): Span[];
  replaced(span: Span, replacement: string): Buffer | null;
  rewritten(text: string): Buffer | null;
}

interface Codec {
  decode(bytes: Buffer): string;
  encode(text: string): Buffer | null;
}

const plainCodec = (encoding: BufferEncoding): Codec => ({
  decode: (bytes) => bytes.toString(encoding),
  encode(text: string): Buffer | null {
    const bytes = Buffer.from(text, encoding);
    // The reading tools show bytes that are not UTF-8 as U+FFFD, and writing that back would destroy them.
    return encoding === 'latin1' && bytes.toString(encoding) !== text ? null : bytes;
  },
});

function codecOf(bytes: Buffer): Codec {
  const mark = bytes.length % 2 === 0 ? bytes.subarray(0, 2).toString('hex') : '';
  if (mark === 'fffe') return plainCodec('utf16le');
  if (mark !== 'feff') return plainCodec(isUtf8(bytes) ? 'utf8' : 'latin1');
  return {
    decode: (swapped) => Buffer.from(swapped).swap16().toString('utf16le'),
    encode: (text) => Buffer.from(text, 'utf16le').swap16(),
  };
}

const BYTE_ORDER_MARK = '\ufeff';

export function openText(bytes: Buffer): TextFile {
  const codec = codecOf(bytes);
  const decoded = codec.decode(bytes);
  const mark = decoded.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const text = decoded.slice(mark.length);
  const mostlyCrlf = text.split('\r\n').length * 2 > text.split('\n').length + 1;
  const withEndings = (fresh: string): string => fresh.replace(/\r?\n/g, mostlyCrlf ? '\r\n' : '\n');
  return {
    text,
    find(wanted: string): Span[] {
      const flat = text.replaceAll('\r\n', '\n');
      const needle = wanted.replaceAll('\r\n', '\n');
      const returns = [...text.matchAll(/\r\n/g)].map((match, earlier) => match.index - earlier);
      const inText = (offset: number): number => offset + returns.filter((at) => at < offset).length;
      const spans: Span[] = [];
      for (let at = flat.indexOf(needle); at >= 0; at = flat.indexOf(needle, at + needle.length)) {
        spans.push({ start: inText(at), end: inText(at + needle.length) });
      }
      return spans;
    },
    replaced: ({ start, end }, replacement) =>
      codec.encode(mark + text.slice(0, start) + withEndings(replacement) + text.slice(end)),
    rewritten: (fresh) => codec.encode(mark + withEndings(fresh.replace(/^\ufeff/, ''))),
  };
}
