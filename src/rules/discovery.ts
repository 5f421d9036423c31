import { posix } from 'node:path';
import { encodingNote, looksBinary, readDocument } from '../core/encoding.ts';
import { type Document, MAX_CHARACTERS, toDocument } from './criteria.ts';
import { readFrontMatter } from './front-matter.ts';
import { importsIn, looksLikeFile } from './imports.ts';
import type { FoundFile, RuleFiles } from './rule-files.ts';
import {
  MAIN_FILES,
  matchesGlobs,
  PERSONAL_FILE,
  RULE_ENTRIES,
  RULE_FORMATS,
  type RuleFormat,
} from './rule-formats.ts';

const MAX_IMPORT_DEPTH = 5;
const PROSE = /\.(md|mdc|mdx|markdown|txt|rst|adoc)$|(^|\/)\.?\w*rules$/i;
const OVER_LIMIT = `over the limit of ${MAX_CHARACTERS} characters`;

type Role = 'reviewer' | 'generator';

interface RuleLocation {
  name: string;
  /** The folder whose rule it is. */
  folder: string;
  format: RuleFormat;
}

/** The root and every folder above these paths, outermost first. */
function foldersAbove(paths: string[]): string[] {
  const folders = new Set(['.']);
  for (const path of paths) {
    for (let folder = posix.dirname(path); !folders.has(folder) && folder !== '/'; folder = posix.dirname(folder)) {
      folders.add(folder);
    }
  }
  return [...folders].sort((a, b) => Number(b === '.') - Number(a === '.') || (a < b ? -1 : 1));
}

/** Gathers the rules for some paths, with their imports, and the reason for each file that is left out. */
class Discovery {
  readonly documents: Document[] = [];
  readonly leftOut = new Map<string, string>();
  /** The names of the documents, and where their links lead. */
  readonly loaded = new Set<string>();
  /** The texts loaded for the current folder. One tool's file is often a link to another's, or a copy of it. */
  private bodies = new Set<string>();
  private room = MAX_CHARACTERS;

  constructor(
    private readonly rules: RuleFiles,
    private readonly paths: string[],
    private readonly role: Role,
  ) {}

  async run(): Promise<this> {
    for (const folder of foldersAbove(this.paths)) {
      const locations = (await Promise.all(RULE_FORMATS.map((format) => this.locationsOf(folder, format)))).flat();
      // Asked for together, the files of a commit are read by one process.
      const files = await Promise.all(
        locations.map(({ name, format }) => this.rules.find(name, { isTrackedOnly: format.path === PERSONAL_FILE })),
      );
      this.bodies = new Set(['']);
      for (const [index, location] of locations.entries()) {
        const file = files[index];
        if (typeof file === 'string') this.leftOut.set(location.name, file);
        else if (file && !this.loaded.has(location.name)) await this.addRule(location, file);
      }
    }
    return this;
  }

  private async locationsOf(folder: string, format: RuleFormat): Promise<RuleLocation[]> {
    const path = posix.join(folder, format.path);
    if (!format.ending) return [{ name: path, folder, format }];
    const { files, leftOut } = await this.rules.list(path);
    for (const [name, reason] of leftOut) this.leftOut.set(name, reason);
    for (const name of files) {
      if (PROSE.test(name) && !format.ending.test(name))
        this.leftOut.set(name, 'not the file ending that its folder calls for');
    }
    return files.filter((name) => format.ending?.test(name)).map((name) => ({ name, folder, format }));
  }

  private async addRule({ name, folder, format }: RuleLocation, file: FoundFile): Promise<void> {
    this.rules.protect(file);
    const isMain = MAIN_FILES.includes(format.path);
    const text = isMain ? toDocument(name, file.bytes).text : this.textOf(name, file);
    if (text === null) return;
    const { fields, body } = readFrontMatter(text);
    if (this.bodies.has(body)) return;
    const { globs = [], leftOut } = format.scope?.(fields) ?? {};
    const reason = leftOut ?? (this.concerns(folder, globs) ? null : 'for other files than the changed ones');
    if (reason !== null) return void this.leftOut.set(name, reason);

    const isLocal = folder !== '.' || globs.length > 0;
    if (!this.add({ name, text, isLocal }, file, isMain)) return;
    // Cursor's references start at the project's folder, and Claude Code's at the file.
    const roots = format.path.startsWith('.cursor') ? [folder, '.'] : [];
    await this.addImports(file, body, { roots, isLocal });
  }

  /** A generator may come to edit any file. A nested rule's globs are written from its folder or from the root. */
  private concerns(folder: string, globs: string[]): boolean {
    if (globs.length === 0 || this.role === 'generator') return true;
    const inside = this.paths.filter((path) => folder === '.' || path.startsWith(`${folder}/`));
    return (
      matchesGlobs(
        globs,
        inside.map((path) => posix.relative(folder, path)),
      ) || matchesGlobs(globs, inside)
    );
  }

  /** Level by level, so that a file's depth is that of the shortest way to it. */
  private async addImports(
    rule: FoundFile,
    body: string,
    { roots, isLocal }: { roots: string[]; isLocal: boolean },
  ): Promise<void> {
    const queue = [{ from: rule.path, prose: body, depth: 1 }];
    for (const { from, prose, depth } of queue) {
      for (const imported of await importsIn(prose)) {
        const file = await this.findImport(imported, from, roots);
        if (!file || this.loaded.has(file.path)) continue;
        const name = file.path;
        if (depth > MAX_IMPORT_DEPTH) {
          this.leftOut.set(name, `more than ${MAX_IMPORT_DEPTH} imports deep`);
          continue;
        }
        const text = this.textOf(name, file);
        const isCode = !PROSE.test(name);
        if (text && this.add({ name, text, isLocal, isCode }, file, false) && !isCode) {
          queue.push({ from: name, prose: text, depth: depth + 1 });
        }
      }
    }
  }

  private async findImport(imported: string, from: string, roots: string[]): Promise<FoundFile | null> {
    let reason = looksLikeFile(imported) ? 'not found' : null;
    for (const folder of [posix.dirname(from), ...roots]) {
      const name = posix.join(folder, imported);
      if (/^(~?\/)/.test(imported) || name.startsWith('../')) {
        reason &&= 'outside the repository';
        continue;
      }
      const file = await this.rules.find(name, { isTrackedOnly: true });
      if (typeof file === 'string') reason = file;
      else if (file) return file;
    }
    if (reason !== null) this.leftOut.set(`@${imported} in ${from}`, reason);
    return null;
  }

  private textOf(name: string, { bytes }: FoundFile): string | null {
    const text = readDocument(bytes).trim();
    if (!looksBinary(Buffer.from(text.slice(0, 8000)))) return text;
    this.leftOut.set(name, 'not text');
    return null;
  }

  /** False where there is no room. The generator is given only the names of local rules, once they are many. */
  private add(document: Document, file: FoundFile, isMain: boolean): boolean {
    const size = isMain || (this.role === 'generator' && document.isLocal) ? 0 : document.text.length;
    if (size > this.room) {
      this.leftOut.set(document.name, OVER_LIMIT);
      return false;
    }
    this.room -= size;
    this.bodies.add(readFrontMatter(document.text).body);
    const note = encodingNote(document.name, file.bytes);
    this.documents.push({ ...document, ...(note && { note }) });
    this.loaded.add(document.name).add(file.path);
    // A task may have to edit package.json. Its review is still given the earlier version.
    if (!document.isCode) this.rules.protect(file);
    return true;
  }
}

/** The criteria for a change to these paths, with those that the user named last, and notes on what is left out. */
export async function criteriaFor(
  rules: RuleFiles,
  paths: string[],
  named: Document[],
): Promise<{ criteria: Document[]; notes: string[] }> {
  const { documents, leftOut, loaded } = await new Discovery(rules, paths, 'reviewer').run();
  const isNamed = ({ name, text }: Document): boolean =>
    named.some((other) => other.name === name && other.text === text);
  const names = new Map<string, string[]>();
  for (const [name, reason] of leftOut) {
    if (loaded.has(name) || named.some((other) => other.name === name)) continue;
    names.set(reason, [...(names.get(reason) ?? []), name]);
  }
  return {
    criteria: [...documents.filter((document) => !isNamed(document)), ...named],
    notes: [...names]
      .map(([reason, list]) => `Left out of the criteria (${reason}): ${list.sort().join(', ')}.`)
      .sort(),
  };
}

/** The criteria files that govern these paths. */
export async function discoverCriteria(rules: RuleFiles, paths: string[]): Promise<Document[]> {
  return (await criteriaFor(rules, paths, [])).criteria;
}

/** Every rule of a project that has these files, whatever it applies to. */
export async function discoverInstructions(rules: RuleFiles, files: string[]): Promise<Document[]> {
  const ruleFiles = files.filter((path) => path.split('/').some((step) => RULE_ENTRIES.includes(step)));
  return (await new Discovery(rules, ruleFiles, 'generator').run()).documents;
}
