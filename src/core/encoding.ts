import { isUtf8 } from 'node:buffer';
import { plainText } from './text.ts';

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** A file's text, and the way back to its bytes. */
export interface EditableText {
  /** Without the byte-order mark. */
  text: string;
  /** Restores the mark. Null if the encoding cannot hold the text. */
  encode(text: string): Buffer | null;
}

const BYTE_ORDER_MARK = '\ufeff';
/** The UTF-8 byte-order mark as it appears in a byte string. */
export const UTF8_MARK = toByteString(BYTE_ORDER_MARK);

/**
 * The byte-order mark decides, else UTF-8. The one exception is UTF-16 that lost its mark, recognised by a zero byte in
 * each of its first two characters, which UTF-8 text does not have.
 */
function encodingOf([first, second, third, fourth]: Uint8Array): Encoding {
  if ((first === 0xff && second === 0xfe) || (first && second === 0 && fourth === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second && third === 0)) return 'utf-16be';
  return 'utf-8';
}

export function isUtf16(bytes: Uint8Array): boolean {
  return encodingOf(bytes) !== 'utf-8';
}

/** Git's test: a zero byte near the start. It also holds for most UTF-16. */
export function looksBinary(bytes: Uint8Array): boolean {
  return bytes.subarray(0, 8000).includes(0);
}

/** The same test for decoded text. */
export function isBinaryText(text: string): boolean {
  return text.slice(0, 8000).includes('\0');
}

/** Drops the byte-order mark. Invalid bytes become U+FFFD, and `encodingProblem` says why. */
export function decodeBytes(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** Decoded text without colour codes, with LF line ends. */
export function readDocument(bytes: Uint8Array): string {
  return plainText(decodeBytes(bytes));
}

/** Converts UTF-16. Any other bytes are kept exactly, valid or not. */
export function toUtf8(bytes: Buffer): Buffer {
  return isUtf16(bytes) ? Buffer.from(decodeBytes(bytes)) : bytes;
}

/** Why `decodeBytes` cannot give the whole text, worded to follow "FILE is". Null if it can. */
export function encodingProblem(bytes: Buffer): string | null {
  if (isUtf32(bytes)) return 'UTF-32, which is not supported';
  if (mixesEncodings(bytes)) return 'a mix of UTF-16 and other text';
  const encoding = encodingOf(bytes);
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return null;
  } catch {
    return `not valid ${encoding.toUpperCase()}`;
  }
}

/** What the user is told of a file that a model is sent with some of its text lost. Null if none is. */
export function encodingNote(name: string, bytes: Buffer): string | null {
  const problem = encodingProblem(bytes);
  return problem && `${name} is ${problem}, so some of its text cannot be read. Save it as UTF-8.`;
}

export function isUtf32(bytes: Buffer): boolean {
  return /^(fffe0000|0000feff)$/.test(bytes.toString('hex', 0, 4));
}

/** Starts as UTF-16 but has a long run of ASCII, which decoding would turn into unrelated characters. */
export function mixesEncodings(bytes: Buffer): boolean {
  return isUtf16(bytes) && /[\t\n -~]{40}/.test(bytes.toString('latin1'));
}

/** Decodes without loss. Invalid UTF-8, and UTF-16 of odd length, are read as Latin-1 so that every byte survives. */
export function decodeForEditing(bytes: Buffer): EditableText {
  const encoding = encodingOf(bytes);
  // TextDecoder cannot encode, and would replace an unpaired surrogate.
  const codec = encoding !== 'utf-8' && bytes.length % 2 === 0 ? 'utf16le' : isUtf8(bytes) ? 'utf8' : 'latin1';
  const reorder = (data: Buffer): Buffer =>
    codec === 'utf16le' && encoding === 'utf-16be' ? Buffer.from(data).swap16() : data;
  const decoded = reorder(bytes).toString(codec);
  const mark = decoded.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  return {
    text: decoded.slice(mark.length),
    encode(text: string): Buffer | null {
      const encoded = Buffer.from(mark + text, codec);
      // `decodeBytes` shows invalid bytes as U+FFFD, and writing that back would destroy them.
      return codec === 'latin1' && encoded.toString(codec) !== text ? null : reorder(encoded);
    },
  };
}

/** A byte string has one character for each byte, so it can hold names and content that are not UTF-8. */
export function toByteString(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function fromByteString(bytes: string): string {
  return /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;
}
