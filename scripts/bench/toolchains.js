// A small project for each toolchain. `edit(n)` gives its one changed file, and its check then prints `shows(n)`.
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { filesFrom } from './projects.js';

const MODULES = 40;
const FUNCTIONS = 20;
const CRATES = 20;
const OWN_PACKAGES = fileURLToPath(new URL('../../node_modules', import.meta.url));
/** Debian's, which needs no network. */
const MAVEN_REPOSITORY = '/usr/share/maven-repo';

const repeat = (length, textAt) => Array.from({ length }, (_, index) => `${textAt(index)}\n`).join('');
const limitIs = (n) => `limit is ${n}`;
const crateManifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;

/** Copies one of sreview's own packages into a project, with all that it depends on. */
function copyPackage(name, root) {
  const [from, to] = [join(OWN_PACKAGES, name), join(root, 'node_modules', name)];
  if (!existsSync(from) || existsSync(to)) return;
  cpSync(from, to, { recursive: true });
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(from, 'package.json'), 'utf8'));
  for (const other of Object.keys({ ...dependencies, ...optionalDependencies })) copyPackage(other, root);
}

const npmInstall = (name, program, script) => (root) => {
  copyPackage(name, root);
  mkdirSync(join(root, 'node_modules/.bin'));
  symlinkSync(join('..', name, script), join(root, 'node_modules/.bin', program));
};

const typeScript = {
  '.gitignore': 'node_modules\n*.tsbuildinfo\n',
  'package.json': '{ "type": "module" }\n',
  ...filesFrom(MODULES, (m) => [
    `src/m${m}.ts`,
    repeat(FUNCTIONS, (f) => `export const f${f} = (items: number[]): string => items.map((x) => x * ${m}).join();`),
  ]),
};

export const TOOLCHAINS = {
  go: {
    program: 'go',
    command: 'go test -v ./...',
    files: {
      'go.mod': 'module shop\n\ngo 1.19\n',
      ...filesFrom(MODULES, (m) => [
        `m${m}/m.go`,
        `package m${m}\n\nimport "fmt"\n\n${repeat(FUNCTIONS, (f) => `func F${f}(items []int) string { return fmt.Sprint(items, ${m}) }`)}`,
      ]),
      'shop_test.go': `package shop\n\nimport "testing"\n${repeat(MODULES, (m) => `import _ "shop/m${m}"`)}
func TestLimit(t *testing.T) { t.Log("limit is", Limit) }\n`,
    },
    edit: (n) => ({ 'shop.go': `package shop\n\nconst Limit = ${n}\n` }),
    shows: limitIs,
  },

  cargo: {
    program: 'cargo',
    env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup') },
    command: 'cargo test --offline --lib -- --nocapture',
    files: {
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml': `${crateManifest('shop')}[workspace]\n[dependencies]\n${repeat(CRATES, (c) => `c${c} = { path = "c${c}" }`)}`,
      ...filesFrom(CRATES, (c) => [`c${c}/Cargo.toml`, crateManifest(`c${c}`)]),
      ...filesFrom(CRATES, (c) => [
        `c${c}/src/lib.rs`,
        repeat(
          (MODULES * FUNCTIONS) / CRATES,
          (f) => `pub fn f${f}(items: &[u32]) -> Vec<u32> { items.iter().map(|x| x * ${c}).collect() }`,
        ),
      ]),
      'src/lib.rs': `${repeat(CRATES, (c) => `pub use c${c};`)}pub mod limit;
#[test]\nfn limit() { println!("limit is {}", limit::LIMIT); }\n`,
    },
    edit: (n) => ({ 'src/limit.rs': `pub const LIMIT: u32 = ${n};\n` }),
    shows: limitIs,
  },

  maven: {
    program: 'mvn',
    needs: ['org/apache/maven/surefire', 'junit/junit/4.x'].map((path) => join(MAVEN_REPOSITORY, path)),
    command: `mvn -B -q -o -Dmaven.repo.local=${MAVEN_REPOSITORY} test`,
    files: {
      '.gitignore': 'target\n',
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
</project>\n`,
      ...filesFrom(MODULES, (m) => [
        `src/main/java/M${m}.java`,
        `class M${m} {\n${repeat(FUNCTIONS, (f) => `  static String f${f}(int x) { return String.valueOf(x * ${m}); }`)}}\n`,
      ]),
      'src/test/java/LimitTest.java':
        'public class LimitTest { @org.junit.Test public void limit() { System.out.println("limit is " + Limit.get()); } }\n',
    },
    edit: (n) => ({ 'src/main/java/Limit.java': `class Limit { static int get() { return ${n}; } }\n` }),
    shows: limitIs,
  },

  tsc: {
    install: npmInstall('typescript', 'tsc', 'bin/tsc'),
    command: 'node_modules/.bin/tsc --listFiles',
    files: { ...typeScript, 'tsconfig.json': '{ "compilerOptions": { "incremental": true, "noEmit": true } }\n' },
    edit: (n) => ({ 'src/limit.ts': `export const LIMIT: number = ${n};\n` }),
    shows: () => 'src/limit.ts',
  },

  vitest: {
    install: npmInstall('vitest', 'vitest', 'vitest.mjs'),
    command: 'node_modules/.bin/vitest run',
    files: {
      ...typeScript,
      'test/limit.test.ts': `import { test } from 'vitest';\nimport { LIMIT } from '../src/limit.ts';
${repeat(MODULES, (m) => `import '../src/m${m}.ts';`)}test('limit', () => console.log('limit is ' + LIMIT));\n`,
    },
    edit: (n) => ({ 'src/limit.ts': `export const LIMIT: number = ${n};\n` }),
    shows: limitIs,
  },
};
