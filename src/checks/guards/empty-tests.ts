import type { CallsHelper } from './assertions.ts';
import { assertionsIn } from './assertions.ts';
import type { TestCase } from './test-cases.ts';
import type { Line, Signal } from './types.ts';
import { listed } from './words.ts';

const ONLY_HAS_TO_RUN =
  /(not?|n['_]?t|never|without)[ _]?(throw|raise|crash|panic|fail|error|hang|leak|warn|exception|deadlock)|smoke|compiles?|setup|(?<![tbg])race|type[ _]?check/i;
const FAILS_BY_ITSELF =
  /should_panic|@Test ?\(.*expected|\.(unwrap|unwrap_err|expect)\(|\?;|\b(throw|raise|panic|reject)\b|\b(get|find)(All)?By[A-Z]|\bwaitFor|\bdone\(\w|\.Fuzz\(|\bt\.plan\(/;
/** Skipped tests have a rule of their own. */
const DOES_NOT_RUN = /\b([sS]kip\w*|xfail|todo|xit)\b|@Disabled|@Ignore|#\[ignore/;

export function emptyTests(added: TestCase[], callsHelper: CallsHelper): Signal[] {
  return added
    .filter((test) => assertsNothing(test) && !bodyOf(test).some((line) => callsHelper(line, test.source)))
    .map((test) => ({
      rule: 'test-without-assertion',
      at: test.header,
      weight: 'notice',
      title: `The new test ${listed([test.name])} asserts nothing`,
      detail: 'It passes whatever the code returns. Assert the result that it expects.',
    }));
}

/** The lines below the header, plus any code that follows the declaration on the header's own line. */
function bodyOf(test: TestCase): Line[] {
  const rest = test.lines.filter((line) => line.number > test.header.number);
  const inline = test.header.code.replace(/^.*?(=>|\{|\):)/, '');
  return inline === test.header.code ? rest : [{ ...test.header, code: inline }, ...rest];
}

function assertsNothing(test: TestCase): boolean {
  const { complete, header, name, lines, source } = test;
  if (!complete || !header.changed || ONLY_HAS_TO_RUN.test(name)) return false;
  // A JavaScript test with no function of its own is pending, or takes one from elsewhere.
  if (source.language === 'javascript' && !lines.some(({ code }) => /=>|\bfunction\b/.test(code))) return false;
  if (
    lines.some(({ comment }) => ONLY_HAS_TO_RUN.test(comment) || /@ts-expect-error|\$Expect(Type|Error)/.test(comment))
  )
    return false;
  if (lines.some(({ code }) => FAILS_BY_ITSELF.test(code) || DOES_NOT_RUN.test(code))) return false;
  return assertionsIn(bodyOf(test)).every((assertion) => assertion.strength === 'vacuous');
}
