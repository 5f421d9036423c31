import { posix } from 'node:path';
import { changedLinesIn, type FileChange, linesIn } from '../core/diff.ts';
import { isTestPath, languageOf } from './file-kinds.ts';

/** One file uses another. Both are indexes into the list given. */
export interface Link {
  from: number;
  to: number;
  /** The sum of the kinds of evidence. It is coarse, so that most edits leave it as it was. */
  strength: number;
}

const STRENGTH = { imports: 4, symbol: 2, moduleName: 1 };
/** A name that fits more files than this says little, and following it would take quadratic time. */
const MOST_IMPORTED = 16;
const MOST_DEFINERS = 3;
/** Each file keeps its strongest links only, since few more files than this fit in a part. */
const MOST_LINKS = 32;
/** Only the start of a line is read, which bounds the time that the patterns take. */
const LINE_START = 300;

const COMMENT = /^\s*(\/\/|\/?\*|#\s)/;
/** Rules out most lines cheaply. The last form is a line in Go's import block. */
const MAY_IMPORT = /\b(?:from|import|include|require|use |mod )|^\s+(?:[\w.]+ )?"/;
/** A name, and the start of a call or member access after it. */
const MENTION = /[A-Za-z_$][\w$]{2,}(?:\(|\.(?=\w)|::)?/g;
const USES = ['(', '.', '::'];
/** Unlike `value`, a name such as `Cart` or `add_item` seldom matches by chance. */
const DISTINCTIVE = /[A-Z]|[a-z\d]_[a-z\d]/;
const DEFINITIONS = [
  /^\s*(?:(?:export|default|declare|abstract|async|public|protected|private|static|final|sealed|unsafe|const|pub(?:\(\w+\))?) )*(?:function\*?|class|interface|enum|type|struct|trait|record|def|fn|fun|func(?: \([^)]*\))?) ([\w$]+)/,
  /^(?:export |pub(?:\(\w+\))? )?(?:const|let|var|static) ([\w$]+)/,
  /^(?:(?:module\.)?exports\.)?(\w+)(?:: [^=]+)? = /,
  /^\s+(?:public|protected|static) [^=(]*?([\w$]+)(?:\(| =)/,
  /^\s+(?:async )?([\w$]+)\([^()]*\)(?:: [^{]+)? \{$/,
];
const DEFINITION = new RegExp(`^(?:${DEFINITIONS.map(({ source }) => source).join('|')})`);

/** The links between program files that their diffs show. Tests may use other files, but are not used. */
export function findLinks(files: FileChange[]): Link[] {
  const [modules, symbols, moduleNames] = [new Index(), new Index(), new Index()];
  for (const [index, file] of files.entries()) {
    if (isTestPath(file.path)) continue;
    for (const path of [file.path, file.oldPath ?? file.path]) {
      const steps = moduleOf(path).split('/');
      for (const key of [`/${steps.join('/')}`, ...suffixes(steps)]) modules.add(keyFor(file, key), index);
      moduleNames.add(keyFor(file, steps.at(-1) ?? ''), index);
    }
    for (const name of definedNames(file)) symbols.add(keyFor(file, name), index);
  }

  return files.flatMap((file, from) => {
    const strengths = new Map<number, number>();
    const link = (targets: number[], strength: number): void => {
      for (const to of targets) strengths.set(to, (strengths.get(to) ?? 0) | strength);
    };
    const shown = linesIn(file.hunks).map(({ text }) => text.slice(0, LINE_START));
    const code = shown.filter((text) => !COMMENT.test(text));
    for (const candidates of code
      .filter((text) => MAY_IMPORT.test(text))
      .flatMap((text) => importsOn(text, file.path))) {
      const matches = candidates.map((key) => modules.get(keyFor(file, key), MOST_IMPORTED));
      link(matches.find((targets) => targets.length > 0) ?? [], STRENGTH.imports);
    }
    const language = keyFor(file, '');
    for (const name of mentionedNames(code.join('\n'))) {
      link(symbols.get(language + name, MOST_DEFINERS), STRENGTH.symbol);
      link(moduleNames.get(language + name, MOST_DEFINERS), STRENGTH.moduleName);
    }
    const links = Array.from(strengths, ([to, strength]) => ({ from, to, strength }));
    const others = links.filter(({ to }) => files[to]?.path !== file.path);
    return others.sort((one, other) => other.strength - one.strength || one.to - other.to).slice(0, MOST_LINKS);
  });
}

/** The files that each key fits. */
class Index {
  readonly #files = new Map<string, Set<number>>();

  add(key: string, file: number): void {
    this.#files.set(key, (this.#files.get(key) ?? new Set<number>()).add(file));
  }

  /** None, if the key fits more than `most`. */
  get(key: string, most: number): number[] {
    const files = this.#files.get(key);
    return files && files.size <= most ? [...files] : [];
  }
}

/** Names match only within a language. */
function keyFor({ path }: FileChange, name: string): string {
  return `${/\.(vue|svelte)$/.test(path) ? 'javascript' : languageOf(path)} ${name}`;
}

/** The path by which a file is imported. Go imports whole folders. */
function moduleOf(path: string): string {
  if (languageOf(path) === 'go') return posix.dirname(path);
  return path.replace(/(\.d)?\.([cm]?[jt]sx?|py|rs|java|vue|svelte)$/, '').replace(/\/(index|__init__|mod)$/, '');
}

/** For each import on a line, the modules that it may mean, likeliest first. A leading `/` is the project's root. */
function importsOn(text: string, path: string): string[][] {
  const beside = (relative: string): string => posix.join('/', posix.dirname(path), relative);
  switch (languageOf(path)) {
    case 'python': {
      const [, dots = '', from = '', names] = /^\s*(?:from (\.*)([\w.]*) )?import (.+)/.exec(text) ?? [];
      return (names?.split(',') ?? []).map((name) => {
        const modules = prefixes(`${from}.${/[\w.]+/.exec(name)?.[0] ?? ''}`.split('.'));
        if (!dots) return modules;
        return [...modules, '.'].map((module) => beside('../'.repeat(dots.length - 1) + module));
      });
    }
    case 'java': {
      const name = /^import (?:static )?([\w.]+)/.exec(text)?.[1];
      return name ? [prefixes(name.split('.'))] : [];
    }
    case 'rust': {
      const [, keyword, name = '', members = ''] =
        /^\s*(?:pub(?:\(\w+\))? )?(use|mod) ([\w:]+)(?:\{(.*))?/.exec(text) ?? [];
      if (!keyword) return [];
      if (keyword === 'mod') return [[`/${moduleOf(path)}/${name}`, beside(name)]];
      if (/^(std|core|alloc)::/.test(name)) return [];
      // The first step is `crate`, `super` or a crate's name, which is seldom in the path.
      return members.split(',').map((member) => prefixes(`${name}${member}`.split(/\W+/).slice(1)));
    }
    case 'go': {
      const name = /^(?:import|\s)\s*(?:[\w.]+ )?"([\w./-]+\/[\w.-]+)"/.exec(text)?.[1];
      return name ? [suffixes(name.split('/')).map((folder) => `/${folder}`)] : [];
    }
    default: {
      const name = /\b(?:from|import|include|require(?:_relative)?) ?\(?['"]([^'"]+)['"]/.exec(text)?.[1];
      if (!name) return [];
      if (name.startsWith('.')) return [[moduleOf(beside(name)).replace(/\/$/, '')]];
      // In JavaScript one step names a package; more may be an alias, such as `@/cart/total`.
      const steps = moduleOf(name).split('/');
      return steps.length > 1 || languageOf(path) === null ? [suffixes(steps)] : [];
    }
  }
}

function prefixes(steps: string[]): string[] {
  return steps
    .filter(Boolean)
    .map((_, index, named) => named.slice(0, index + 1).join('/'))
    .reverse();
}

function suffixes(steps: string[]): string[] {
  return steps.map((_, index) => steps.slice(index).join('/'));
}

function definedNames({ hunks }: FileChange): string[] {
  const names: string[] = [];
  for (const { text } of changedLinesIn(hunks)) {
    const start = text.slice(0, LINE_START);
    const name = DEFINITION.exec(start)?.slice(1).find(Boolean);
    // A method with a plain name, such as `get`, is too easily another type's.
    if (name && (DISTINCTIVE.test(name) || /^\S/.test(start))) names.push(name);
  }
  return names;
}

function mentionedNames(code: string): Set<string> {
  const names = new Set<string>();
  for (const mention of new Set(code.match(MENTION))) {
    const suffix = USES.find((use) => mention.endsWith(use));
    if (suffix) names.add(mention.slice(0, -suffix.length));
    else if (DISTINCTIVE.test(mention)) names.add(mention);
  }
  return names;
}
