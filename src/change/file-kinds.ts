export type Language = 'javascript' | 'python' | 'go' | 'rust' | 'java';

const LANGUAGES: [RegExp, Language][] = [
  [/\.[cm]?[jt]sx?$/, 'javascript'],
  [/\.py$/, 'python'],
  [/\.go$/, 'go'],
  [/\.rs$/, 'rust'],
  [/\.java$/, 'java'],
];
const OTHER_CODE =
  /\.(bash|c|cc|clj|cpp|cs|cxx|dart|erl|ex|exs|fs|groovy|h|hpp|hs|jl|kt|lua|ml|nim|php|pl|pm|[rR]|rb|scala|sh|svelte|swift|vue|zig|zsh)$/;
const TOOL_SETTINGS = /(\.config|(^|\/)\.\w+rc)\.[cm]?[jt]s$/;
const TEST_FOLDER = /(^|\/)(tests?|test-d|__tests__|__mocks__|__snapshots__|specs?|e2e|testdata)\//;
const TEST_NAME =
  /(^|\/)(test_[^/]*\.py|conftest\.py|tests?\.\w+|[^/]*[._-](test|spec)(-d)?\.\w+|[^/]*(Tests?|IT)\.java)$/;
const SAMPLE_FOLDER =
  /(^|\/)(_*(fixtures?|mocks?)_*|cassettes|testing|test[-_]?(data|certs|keys|utils)|docs?|examples?|samples?|demos?|[\w.]+\.\w*Tests?)\//i;
const SAMPLE_NAME = /\.(mdx?|markdown|rst|adoc|snap)$|[._-](example|sample|template|test)(\.\w+)?$/i;

/** TypeScript counts as `javascript`. */
export function languageOf(path: string): Language | null {
  return LANGUAGES.find(([pattern]) => pattern.test(path))?.[1] ?? null;
}

/** Tests, and the helpers and data that live among them. */
export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

/** Tests, fixtures, examples and documents, where keys and passwords are usually made for the purpose. */
export function isSamplePath(path: string): boolean {
  return isTestPath(path) || SAMPLE_FOLDER.test(path) || SAMPLE_NAME.test(path);
}

export function isProgramPath(path: string): boolean {
  return languageOf(path) !== null || OTHER_CODE.test(path);
}

/** Program text that is neither a test nor a tool's settings. */
export function isCodePath(path: string): boolean {
  return isProgramPath(path) && !isTestPath(path) && !TOOL_SETTINGS.test(path);
}
