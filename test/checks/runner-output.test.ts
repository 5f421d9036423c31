import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseCargoTest } from '../../src/checks/commands/cargo-test.ts';
import { parseGoTest, withoutGoEvents } from '../../src/checks/commands/go-test.ts';

const word = fc.stringMatching(/^[a-z][a-z\d_]{0,6}$/);
const unique = (item, minLength) => fc.uniqueArray(item, { selector: ({ name }) => name, minLength, maxLength: 4 });
const groupsWith = (printed) =>
  unique(
    fc.record({
      name: word,
      tests: unique(fc.record({ name: word, status: fc.constantFrom('passed', 'failed', 'skipped'), printed }), 1),
    }),
    1,
  );
const having = (status, tests) => tests.filter((each) => each.status === status);
const isRed = ({ tests }) => having('failed', tests).length > 0;

function goLines(groups) {
  const ACTIONS = { passed: 'pass', failed: 'fail', skipped: 'skip' };
  const events = groups.flatMap((group) =>
    [
      ...group.tests.flatMap(({ name: Test, status, printed }) => [
        { Action: 'run', Test },
        { Action: 'output', Test, Output: `${printed}\n` },
        { Action: ACTIONS[status], Test },
      ]),
      { Action: 'output', Output: isRed(group) ? 'FAIL\n' : 'PASS\n' },
      { Action: 'output', Output: `${isRed(group) ? 'FAIL' : 'ok  '}\t${group.name}\t0.1s\n` },
      { Action: isRed(group) ? 'fail' : 'pass' },
    ].map((event) => ({ ...event, Package: group.name })),
  );
  return events.map((event) => JSON.stringify(event));
}

function cargoLines(groups) {
  const WORDS = { passed: 'ok', failed: 'FAILED', skipped: 'ignored, too slow' };
  const red = groups.filter(isRed);
  const blocks = groups.flatMap(({ name, tests }) => {
    const [passed, failed, skipped] = Object.keys(WORDS).map((status) => having(status, tests));
    return [
      `     Running tests/${name}.rs (target/debug/deps/${name}-0123456789abcdef)`,
      `running ${tests.length} tests`,
      ...tests.map((each) => `test ${each.name} ... ${WORDS[each.status]}`),
      ...(failed.length > 0 ? ['failures:', ...failed.map(({ printed }) => printed)] : []),
      `test result: ${failed.length > 0 ? 'FAILED' : 'ok'}. ${passed.length} passed; ${failed.length} failed; ${skipped.length} ignored; 0 measured`,
      ...(failed.length > 0 ? [`error: test failed, to rerun pass \`--test ${name}\``] : []),
    ];
  });
  return [...blocks, ...(red.length > 0 ? [`error: ${red.length} targets failed:`] : [])];
}

const printedOr = (...lookalikes) => fc.oneof(fc.string(), fc.constantFrom(...lookalikes));

describe.each([
  {
    runner: 'go test',
    groups: groupsWith(printedOr('FAIL', '--- PASS: a', '{"Action":"pass","Test":"a"}', 'FAIL\ta [build failed]')),
    linesOf: goLines,
    parse: (output) => parseGoTest(output, 'test -json'),
    scopeOf: (name) => name,
    isEnd: (line) => /^{"Action":"(pass|fail)","Package"/.test(line),
  },
  {
    runner: 'cargo test',
    groups: groupsWith(printedOr('test a ... ok', 'test result: ok. 9 passed; 0 failed; 0 ignored;', 'failures:')),
    linesOf: cargoLines,
    parse: parseCargoTest,
    scopeOf: (name) => `${name} (tests/${name}.rs)`,
    isEnd: (line) => /^test result: .*measured$/.test(line),
  },
])('$runner', ({ groups, linesOf, parse, scopeOf, isEnd }) => {
  test('gives back each name and status, whatever the tests print', () => {
    const property = fc.property(groups, (some) => {
      const { tests, gap } = parse(linesOf(some).join('\n'));
      const expected = some.flatMap((group) =>
        group.tests.map(({ name, status }) => `${scopeOf(group.name)} > ${name} ${status}`),
      );
      expect([tests.map(({ name, status }) => `${name} ${status}`).sort(), gap]).toEqual([expected.sort(), null]);
    });
    fc.assert(property, { seed: 1 });
  });

  test('finds a gap in a run that is cut inside its last group', () => {
    const property = fc.property(groups, fc.nat(), (some, at) => {
      const lines = linesOf(some);
      const end = lines.findLastIndex(isEnd);
      const start = linesOf(some.slice(0, -1)).filter((line) => !line.endsWith('targets failed:')).length + 2;
      expect(parse(lines.slice(0, start + (at % (end - start + 1))).join('\n')).gap).not.toBeNull();
    });
    fc.assert(property, { seed: 1 });
  });

  test('takes any mixture of lines without throwing', () => {
    const mixed = groups.chain((some) => fc.array(fc.oneof(fc.string(), fc.json(), fc.constantFrom(...linesOf(some)))));
    const property = fc.property(mixed, (lines) => Array.isArray(parse(lines.join('\n')).tests));
    fc.assert(property, { seed: 1 });
  });
});

test('a Go test that fails only with its subtests has no failure of its own', () => {
  const failuresWith = (printed) => {
    const tests = [
      { name: 'TestA/x', status: 'failed', printed: '' },
      { name: 'TestA', status: 'failed', printed },
    ];
    return having('failed', parseGoTest(goLines([{ name: 'p', tests }]).join('\n'), '').tests).map(
      ({ title }) => title,
    );
  };
  expect(failuresWith('')).toEqual(['TestA/x']);
  expect(failuresWith('    a_test.go:7: wrong')).toEqual(['TestA/x', 'TestA']);
});

test("Go's events read as plain text, without the tests that passed", () => {
  const events = [
    { Action: 'output', Test: 'TestA', Output: 'chatter\n' },
    { Action: 'pass', Test: 'TestA' },
    { Action: 'output', Test: 'TestB', Output: 'open "data": no such file\n' },
    { Action: 'fail', Test: 'TestB' },
    { Action: 'output', Output: 'FAIL\n' },
  ];
  const output = `go test\n${events.map((event) => `${JSON.stringify(event)}\n`).join('')}{"own": 1}\n`;
  expect(withoutGoEvents(output)).toBe('go test\nopen "data": no such file\nFAIL\n{"own": 1}\n');
});

test('a documentation test keeps its name when its line moves', () => {
  const namesAt = (line) =>
    parseCargoTest(`   Doc-tests a\nrunning 1 test\ntest src/lib.rs - add (line ${line}) ... FAILED`).tests[0].name;
  expect([namesAt(3), namesAt(40)]).toEqual(Array(2).fill('Doc-tests a > src/lib.rs - add'));
});
