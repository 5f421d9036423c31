// How test runners name a test and its result.

/** A line that names one test, with the name in the first group that matches. */
const NAMED: Record<'passed' | 'failed', RegExp[]> = {
  passed: [
    /^ok \d+ (?:- )?(?!.*# (?:SKIP|TODO))(.+)/i, // TAP, as from node --test
    /^[✔✓√] (?!.*# (?:SKIP|TODO))(.+)/, // node --test, vitest, jest, mocha, ava
    /^--- PASS: (\S+)/, // go test -v
    /^test (.+?) (?:- should panic )?\.\.\. ok$/, // cargo test
    /^PASSED \S+?::(.+)|^\S+?::(.+?) PASSED\b/, // pytest -v
    /^(\w+) \([\w.]+\) \.\.\. ok$/, // unittest -v
  ],
  failed: [
    /^not ok \d+ (?:- )?(?!.*# TODO)(.+)/i,
    /^[✖✕×✘] (?!failing tests:|\d+ problems?|.*# TODO)(?:\[fail\]: )?(.+)/,
    /^FAIL (?:\|\S+\| )?\S+ > (.+)/, // vitest
    /^--- FAIL: (\S+)/,
    /^test (.+?) (?:- should panic )?\.\.\. FAILED$/,
    /^FAILED \S+?::(.+?)(?: - .*)?$|^\S+?::(.+?) FAILED\b/,
    /^(?:FAIL|ERROR): (\w+) \([\w.]+\)/,
  ],
};

export const firstGroup = (pattern: RegExp, line: string): string | undefined =>
  pattern.exec(line)?.slice(1).find(Boolean);

/** Without the suites before it or the time after it, which differ from one kind of line to another. */
function shortName(name: string): string {
  return (name.split(/ [>›] /).at(-1) ?? name).replace(/ \(?[\d.]+ ?m?s\)?$| # time=.*/, '');
}

/** The test that a line gives this result for. The line's white space must have been squeezed. */
export function testNamedIn(line: string, result: keyof typeof NAMED): string | null {
  const name = NAMED[result].map((pattern) => firstGroup(pattern, line)).find(Boolean);
  return name ? shortName(name) : null;
}

/** A line that announces a test or says that it passed. Whatever words it holds, it shows no failure. */
export const isRoutine = (line: string): boolean =>
  /^(ok |[✔✓√]|--- PASS|PASS|# Subtest|=== RUN)|\bPASSED\b|\.\.\. ok$/.test(line);
