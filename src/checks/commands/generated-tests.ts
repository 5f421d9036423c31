// Tests whose names are computed as they run: from the rows of a table, or from a value such as the time.
import { decodeBytes } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';
import { SEPARATOR, type TestResult } from './test-results.ts';

const QUOTES = ['"', "'", '`'];

/** A JavaScript test's name, with each title that its file does not spell out cut down to the word that starts it there. */
function patternInSource({ name }: TestResult, source: string): string {
  const [file, ...titles] = name.split(SEPARATOR);
  const parts = titles.map((title) => {
    if (QUOTES.some((quote) => source.includes(quote + title + quote))) return title;
    const word = /^\p{L}*/u.exec(title)?.[0] ?? '';
    return `${QUOTES.some((quote) => source.includes(quote + word)) ? word : ''}*`;
  });
  return [file, ...parts].join(SEPARATOR);
}

/** The name of a test such as `test_add[0]` or `TestAdd/zero`, without its parameters. */
function patternOfFunction({ name, title }: TestResult): string {
  const parameters = /^\w+(?:\([^)]*\))?([[/ ].*)$/s.exec(title)?.[1];
  const isFunction = parameters !== undefined && (!parameters.startsWith(' ') || name.includes('.py::'));
  return isFunction ? `${name.slice(0, -parameters.length)}*` : name;
}

/**
 * Gives a function that tells whether a test's name is computed by code that still runs its tests: `after` has others
 * of the same pattern, and none of those is skipped under a name that is new.
 */
export function generatorsIn(
  after: TestResult[],
  isNew: (test: TestResult) => boolean,
  head: Files,
): (test: TestResult) => Promise<boolean> {
  const sources = new Map<string, Promise<string>>();
  const sourceOf = (file: string): Promise<string> => {
    const source =
      sources.get(file) ?? head.read(file).then((bytes) => (bytes ? decodeBytes(bytes).replaceAll('\\', '') : ''));
    sources.set(file, source);
    return source;
  };
  const patterns = new Map<TestResult, string>();
  let goSubtests: Promise<string> | undefined;
  /** Go writes a subtest's name like a parameter, even where it is spelled out. */
  const isWrittenSubtest = async ({ title }: TestResult): Promise<boolean> => {
    if (!/^\w+\//.test(title)) return false;
    goSubtests ??= head.search(String.raw`\.Run\("`).then((hits) => hits.map(({ text }) => text).join('\n'));
    const lines = (await goSubtests).replaceAll(' ', '_');
    const parts = title.split('/').slice(1);
    return [parts, [parts.join('/')]].some((names) => names.every((name) => lines.includes(`.Run("${name}",`)));
  };

  return async (test) => {
    const source = test.file && !test.file.endsWith('.py') ? await sourceOf(test.file) : null;
    if (source === '' || (source === null && (await isWrittenSubtest(test)))) return false;
    const patternOf = (other: TestResult): string => {
      const pattern =
        patterns.get(other) ?? (source === null ? patternOfFunction(other) : patternInSource(other, source));
      patterns.set(other, pattern);
      return pattern;
    };
    const pattern = patternOf(test);
    if (pattern === test.name) return false;
    const siblings = after.filter((other) => other.file === test.file && patternOf(other) === pattern);
    const skipped = siblings.filter(({ status }) => status === 'skipped');
    return siblings.length > skipped.length && !skipped.some(isNew);
  };
}
