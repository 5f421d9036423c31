import { readDocument } from '../../core/encoding.ts';
import { attributeMatcher, type Matcher } from './globs.ts';

export type ReadBefore = (path: string) => Promise<Buffer | null>;

/** True or false where `.gitattributes` says so, and absent where it is silent. */
export interface Marks {
  generated?: boolean;
  vendored?: boolean;
}

interface AttributeRule {
  matches: Matcher;
  marks: Marks;
}

const MARK = /^([-!]?)(?:linguist|gitlab)-(generated|vendored)(?:=(\S*))?$/;
/** Each `.gitattributes` lookup may start a git process. */
const MOST_FOLDERS = 12;

/** Reads the marks of `paths` from the attribute files as they were before the change. */
export function attributeReader(paths: string[], readBefore: ReadBefore): (path: string) => Promise<Marks> {
  const fewFolders = new Set(paths.flatMap(folderPrefixes)).size <= MOST_FOLDERS;
  const rulesByFolder = new Map<string, Promise<AttributeRule[]>>();

  return async (path) => {
    const marks: Marks = {};
    for (const folder of folderPrefixes(path)) {
      const rules = rulesByFolder.get(folder) ?? readBefore(`${folder}.gitattributes`).then(parseRules);
      rulesByFolder.set(folder, rules);
      for (const rule of await rules) if (rule.matches(path.slice(folder.length))) Object.assign(marks, rule.marks);
      // Over the limit, keep reading only for a marked file: a nested file may unset the mark.
      if (!fewFolders && !marks.generated && !marks.vendored) break;
    }
    return marks;
  };
}

/** From the root down: `''`, `'src/'`, `'src/cart/'`. */
function folderPrefixes(path: string): string[] {
  return ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1))];
}

async function parseRules(bytes: Buffer | null): Promise<AttributeRule[]> {
  const rules: AttributeRule[] = [];
  for (const line of bytes ? readDocument(bytes).split('\n') : []) {
    const [, quoted, bare, attributes = ''] = /^\s*(?:"([^"]+)"|([^\s#]\S*))\s+(.*)/.exec(line) ?? [];
    const marks: Marks = {};
    for (const attribute of attributes.split(/\s+/)) {
      const [, sign, name, value = 'true'] = MARK.exec(attribute) ?? [];
      if (name === 'generated' || name === 'vendored')
        marks[name] = sign === '!' ? undefined : !sign && value === 'true';
    }
    if (Object.keys(marks).length > 0) rules.push({ matches: await attributeMatcher(quoted ?? bare ?? ''), marks });
  }
  return rules;
}
