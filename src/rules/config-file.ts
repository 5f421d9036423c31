import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify } from 'jsonc-parser';
import { readDocument, toUtf8, UTF8_MARK } from '../core/encoding.ts';
import { UsageError } from '../core/errors.ts';
import { packagePath } from '../core/package.ts';
import { jsonOf } from '../core/paths.ts';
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
export function withAdditions(original: Buffer | null, additions: Addition[], indent: string): Buffer {
  // As Latin-1 every byte survives, whatever the comments were saved in. What is added is turned into the same form.
  const whole = toUtf8(original ?? Buffer.alloc(0)).toString('latin1');
  const mark = whole.startsWith(UTF8_MARK) ? UTF8_MARK : '';
  const eol = whole.includes('\r\n') ? '\r\n' : '\n';
  const formattingOptions = { eol, insertSpaces: !indent.startsWith('\t'), tabSize: indent.length };
  const asBytes = (added: string): string => Buffer.from(added).toString('latin1');
  let text = whole.slice(mark.length) || `{}${eol}`;
  // Each goes first in its object, because one put last would come between a value and the comment beside it.
  for (const [path, value] of additions.toReversed()) {
    text = applyEdits(
      text,
      modify(text, path.map(asBytes), JSON.parse(asBytes(JSON.stringify(value))), {
        formattingOptions,
        getInsertionIndex: () => 0,
      }),
    );
  }
  return Buffer.from(original ? mark + text : formatJson(JSON.parse(text), indent), 'latin1');
}

const LINE_WIDTH = 80;
const SHIPPED = 'docs/schemas/config.schema.json';
const IN_DEPENDENCY = `./node_modules/sreview/${SHIPPED}`;
export const SCHEMA_COPY = './.sreview.schema.json';

/** The schema has no web address, and a global install's path means nothing on a colleague's machine. */
export function schemaLinkFor(root: string): string {
  return existsSync(join(root, IN_DEPENDENCY)) ? IN_DEPENDENCY : SCHEMA_COPY;
}

/** The copy to write, or null if the one that is there says the same, however it is laid out. */
export function staleSchemaCopy(root: string, indent: string): Buffer | null {
  const schema = jsonOf(packagePath(SHIPPED));
  return isDeepStrictEqual(jsonOf(join(root, SCHEMA_COPY)), schema) ? null : Buffer.from(formatJson(schema, indent));
}

export function indentOf(json: Buffer | null): string {
  return /^[ \t]+(?=")/m.exec(json ? readDocument(json) : '')?.[0] ?? '  ';
}

/** JSON as Prettier and Biome lay it out by default, with a short list on one line. */
export function formatJson(value: unknown, indent: string): string {
  const text = JSON.stringify(value, null, indent).replace(
    /^(.*)\[\n((?:.*[^[{\n]\n)+?)\s*\](,?)$/gm,
    (whole, head: string, items: string, comma: string) => {
      const line = `${head}[${items.trim().replace(/\n\s*/g, ' ')}]${comma}`;
      return line.replaceAll('\t', '  ').length <= LINE_WIDTH ? line : whole;
    },
  );
  return `${text}\n`;
}
