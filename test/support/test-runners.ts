// One small project for each real test runner. Its test `old` fails, and `other` does what the caller asks.
import { dirname, resolve } from 'node:path';
import { available } from './programs.ts';

/** Debian's programs come first, since a version manager's do not start with an empty home. */
export const PATH = `${dirname(process.execPath)}:/usr/bin:${process.env.PATH}`;
const has = (name, args = '--version') => available(name, 'env', [`PATH=${PATH}`, name, args]);

const JEST = resolve('node_modules/.cache/jest/node_modules');
const MAVEN_REPOSITORY = '/usr/share/maven-repo';

const javaScript = (heading, other) => {
  const body = { fails: 'throw new Error()', aborts: "process.kill(process.pid, 'SIGKILL')", unloadable: ')' }[other];
  const call = other === 'skipped' ? 'test.skip' : 'test';
  return {
    '.gitignore': 'node_modules\n',
    'package.json': '{}',
    'a.test.js': `${heading}\ntest('old', () => { throw new Error(); });\n`,
    [other === 'hidden' ? 'b.js' : 'b.test.js']: `${heading}\n${call}('other', () => { ${body ?? ''} });\n`,
  };
};

const javaClass = (name, title, body, annotation = '') =>
  `public class ${name} { ${annotation} @org.junit.Test public void ${title}() { ${body} } }\n`;

/** `files(other)` takes passes, fails, aborts, unloadable, skipped, or hidden: still there, where the runner does not look. */
export const RUNNERS = {
  'node:test': {
    isThere: () => true,
    command: 'node --test',
    old: 'a.test.js > old',
    files: (other) => javaScript("const { test } = require('node:test');", other),
  },
  vitest: {
    isThere: () => true,
    command: `node ${resolve('node_modules/vitest/vitest.mjs')} run --globals --maxWorkers=1`,
    lent: resolve('node_modules'),
    failFast: '--bail=1',
    old: 'a.test.js > old',
    files: (other) => javaScript('', other),
  },
  jest: {
    isThere: () => available('Jest', process.execPath, [`${JEST}/jest/bin/jest.js`, '--version']),
    command: `${JEST}/.bin/jest -i`,
    lent: JEST,
    failFast: '--bail',
    old: 'a.test.js > old',
    files: (other) => javaScript('', other),
  },
  pytest: {
    isThere: () => available('pytest', '/usr/bin/python3', ['-m', 'pytest', '--version']),
    command: 'python3 -m pytest -q',
    failFast: '-x',
    old: 'test_a.py::test_old',
    files(other) {
      const body = { fails: 'assert 0', aborts: 'os._exit(1)', unloadable: ')', skipped: 'pytest.skip()' }[other];
      return {
        'test_a.py': 'def test_old(): assert 0\n',
        [other === 'hidden' ? 'b.py' : 'test_b.py']: `import os, pytest\ndef test_other(): ${body ?? 'pass'}\n`,
      };
    },
  },
  'go test': {
    isThere: () => has('go', 'version'),
    command: 'go test -vet=off ./...',
    failFast: '-failfast',
    old: 'shop > TestOld',
    files(other) {
      const body = { fails: 't.Fail()', aborts: 'panic(1)', unloadable: 'missing()', skipped: 't.Skip()' }[other];
      const file = (name, code) => `package shop\nimport "testing"\nfunc ${name}(t *testing.T) { ${code} }\n`;
      return {
        'go.mod': 'module shop\ngo 1.19\n',
        'a_test.go': file('TestOld', 't.Fail()'),
        [other === 'hidden' ? '_b_test.go' : 'b_test.go']: file('TestOther', body ?? ''),
      };
    },
  },
  'cargo test': {
    isThere: () => has('cargo'),
    command: 'cargo test -q',
    old: 'a (tests/a.rs) > old',
    files(other) {
      const body = { fails: 'panic!()', aborts: 'std::process::exit(0)', unloadable: 'missing()' }[other];
      return {
        'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\n[lib]\ntest = false\ndoctest = false\n',
        'src/lib.rs': '',
        'tests/a.rs': '#[test] fn old() { panic!() }\n',
        [other === 'hidden' ? 'tests/more/b.rs' : 'tests/b.rs']:
          `#[test] ${other === 'skipped' ? '#[ignore]' : ''} fn other() { ${body ?? ''} }\n`,
      };
    },
  },
  Surefire: {
    isThere: () => has('mvn') && available('Surefire', 'ls', [`${MAVEN_REPOSITORY}/org/apache/maven/surefire`]),
    command: `mvn -B -o -Dmaven.repo.local=${MAVEN_REPOSITORY} test`,
    failFast: '-Dsurefire.skipAfterFailureCount=1',
    old: 'ATest > old',
    files(other) {
      const body = { fails: 'throw new Error();', aborts: 'System.exit(1);', unloadable: 'missing();' }[other];
      const name = other === 'hidden' ? 'B' : 'BTest';
      return {
        'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId><version>1</version>
          <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
          <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
          </project>`,
        '.mvn/jvm.config': '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n',
        'src/test/java/ATest.java': javaClass('ATest', 'old', 'throw new Error();'),
        [`src/test/java/${name}.java`]: javaClass(
          name,
          'other',
          body ?? '',
          other === 'skipped' ? '@org.junit.Ignore' : '',
        ),
      };
    },
  },
};
