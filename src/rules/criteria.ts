import { basename, posix } from 'node:path';
import { encodingNote, isBinaryText, isUtf32, readDocument } from '../core/encoding.ts';
import { UsageError } from '../core/errors.ts';
import type { RuleFiles } from './rule-files.ts';

export const MAX_CHARACTERS = 200_000;

/** Something that a person wrote for the models to go by. */
export interface Document {
  name: string;
  text: string;
  /** For the user, where some of the text is missing or could not be decoded. */
  note?: string | undefined;
  /** The change's author wrote it, and not the user. */
  isByAuthor?: boolean;
  /** It is for one folder, or for some globs. */
  isLocal?: boolean;
  /** A rule imports it, but it is no prose, such as `package.json`. */
  isCode?: boolean;
}

export function toDocument(name: string, bytes: Buffer): Document {
  const text = readDocument(bytes).trim();
  if (isUtf32(bytes))
    throw new UsageError('unreadable-file', `${name} is UTF-32, which is not supported.`, 'Save it as UTF-8.');
  if (isBinaryText(text)) {
    throw new UsageError('unreadable-file', `${name} is not a text file.`, 'Save it as plain text or Markdown.');
  }
  if (text.length > MAX_CHARACTERS) {
    throw new UsageError(
      'input-too-large',
      `${name} has ${text.length} characters, over the limit of ${MAX_CHARACTERS}.`,
      'Shorten it: it is sent whole with every request.',
    );
  }
  const note = encodingNote(name, bytes);
  return { name, text, ...(note && { note }) };
}

export async function readNamedDocuments(rules: RuleFiles, files: string[], purpose: string): Promise<Document[]> {
  const documents: Document[] = [];
  for (const file of files) {
    const document = toDocument(rules.pathInRepository(file) ?? basename(file), await rules.readNamed(file, purpose));
    if (document.text === '')
      throw new UsageError(
        'unreadable-file',
        `${file}, given for ${purpose}, is empty.`,
        'Fill it in, or leave it out.',
      );
    documents.push(document);
  }
  return documents;
}

/** Files that the repository's config lists. It can name no file outside the repository, and no `.env`. */
export async function readListedDocuments(rules: RuleFiles, paths: string[], config: string): Promise<Document[]> {
  const documents: Document[] = [];
  for (const listed of paths) {
    const path = posix.normalize(listed);
    const bytes = /\.(md|mdc|txt|rst|adoc)$/i.test(path) && !/^(\/|\.\.\/)/.test(path) ? await rules.read(path) : null;
    if (!bytes) {
      throw new UsageError(
        'invalid-config',
        `"criteria" in ${config} names ${listed}, which is not a document in the repository.`,
        "Give the path of a Markdown or text file from the repository's root.",
      );
    }
    documents.push(toDocument(path, bytes));
  }
  return documents;
}
