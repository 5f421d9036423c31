import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../core/files.ts';
import { packagePath } from '../../core/package.ts';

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
