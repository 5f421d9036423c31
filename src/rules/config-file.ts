import { existsSync, lstatSync, readFileSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { applyEdits, modify } from 'jsonc-parser';
import { toUtf8, UTF8_MARK } from '../core/encoding.ts';
import { UsageError } from '../core/errors.ts';
import { replaceFile } from '../core/files.ts';
import { packagePath } from '../core/package.ts';
import { CONFIG_FILE } from './settings.ts';

export type Addition = [path: string[], value: unknown];

/** Where the config's bytes are. A link is followed, but not out of the repository. */
export function locateConfig(root: string): string {
  const file = join(root, CONFIG_FILE);
  if (!lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return file;
  if (existsSync(file) && realpathSync(file).startsWith(realpathSync(root) + sep)) return realpathSync(file);
  throw new UsageError(
    'invalid-config',
    `${CONFIG_FILE} links to no file in the repository.`,
    'Replace the link with a file.',
  );
}

/** Adds keys, and keeps comments, line ends and indentation. UTF-16 becomes UTF-8. */
export function withAdditions(original: Buffer, additions: Addition[]): Buffer {
  // As Latin-1 every byte survives, whatever the comments were saved in. All that is added is ASCII.
  const whole = toUtf8(original).toString('latin1');
  const mark = whole.startsWith(UTF8_MARK) ? UTF8_MARK : '';
  const eol = whole.includes('\r\n') ? '\r\n' : '\n';
  const indent = /^[ \t]+(?=")/m.exec(whole)?.[0] ?? '  ';
  const formattingOptions = { eol, insertSpaces: !indent.startsWith('\t'), tabSize: indent.length };
  let text = whole.slice(mark.length) || `{}${eol}`;
  // Each goes first in its object, because one put last would come between a value and the comment beside it.
  for (const [path, value] of additions.toReversed()) {
    text = applyEdits(text, modify(text, path, value, { formattingOptions, getInsertionIndex: () => 0 }));
  }
  return Buffer.from(mark + text, 'latin1');
}

const SHIPPED = 'docs/schemas/config.schema.json';
const IN_DEPENDENCY = `./node_modules/sreview/${SHIPPED}`;
export const SCHEMA_COPY = './.sreview.schema.json';

/** The schema has no web address, and a global install's path means nothing on a colleague's machine. */
export function schemaLinkFor(root: string): string {
  return existsSync(join(root, IN_DEPENDENCY)) ? IN_DEPENDENCY : SCHEMA_COPY;
}

/** False if the copy was current already. */
export function refreshSchemaCopy(root: string): boolean {
  const [file, schema] = [join(root, SCHEMA_COPY), readFileSync(packagePath(SHIPPED))];
  if (existsSync(file) && readFileSync(file).equals(schema)) return false;
  replaceFile(file, schema);
  return true;
}
