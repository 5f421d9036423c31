// Builds dist/: the command, the library, the library's types, and the licence notices of all that is bundled.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { noticesFor } from './notices.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(readFileSync(`${root}package.json`, 'utf8'));
const notBundled = Object.keys({ ...manifest.peerDependencies, ...manifest.optionalDependencies });

const common = {
  absWorkingDir: root,
  bundle: true,
  format: 'cjs',
  // Names are kept, so that a stack trace can be read.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 500,
  legalComments: 'none',
  metafile: true,
  platform: 'node',
  target: 'node20',
  alias: {
    // jsonc-parser's CommonJS build loads its parts in a way that no bundler can follow.
    'jsonc-parser': 'jsonc-parser/lib/esm/main.js',
    'signal-exit': './scripts/on-exit.js',
    debug: './scripts/no-debug.js',
    'string-width': './scripts/late-string-width.cjs',
  },
  logLevel: 'warning',
};

// The command's whole script is read and hashed at every start, so GitLab's large client is kept beside it.
const GITLAB_CLIENT = 'gitlab-client.cjs';
const gitlabClientApart = {
  name: 'gitlab-client-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/client\.ts$/ }, ({ resolveDir }) =>
      resolveDir === join(root, 'src/hosts/gitlab') ? { path: `./${GITLAB_CLIENT}`, external: true } : null,
    ),
};

// So is OpenAI's SDK.
const openAiApart = {
  name: 'openai-apart',
  setup: (bundler) => bundler.onResolve({ filter: /^openai$/ }, () => ({ path: './openai.cjs', external: true })),
};

// The command and the library share one bundle, which halves its size on disk. Each loads only its own modules.
const FRONT_ENDS = `
export const startCommand = () => require('./src/cli/main.ts');
export const loadLibrary = () => require('./src/index.ts');`;
const LIBRARY = `import { createRequire } from 'node:module';
export const { review, loop, generate, UsageError } = createRequire(import.meta.url)('./main.cjs').loadLibrary();
`;

rmSync(`${root}dist`, { recursive: true, force: true });
const bundles = await Promise.all([
  build({
    ...common,
    stdin: { contents: FRONT_ENDS, resolveDir: root },
    outfile: 'dist/main.cjs',
    external: notBundled,
    plugins: [gitlabClientApart, openAiApart],
    banner: { js: '"use strict";const bundleUrl=require("node:url").pathToFileURL(__filename).href;' },
    define: { 'import.meta.url': 'bundleUrl' },
    // bin/compile-cache.js runs it as a cached script, which cannot call import().
    supported: { 'dynamic-import': false },
  }),
  build({ ...common, entryPoints: ['src/hosts/gitlab/client.ts'], outfile: `dist/${GITLAB_CLIENT}` }),
  build({
    ...common,
    stdin: { contents: "export { OpenAI } from 'openai';", resolveDir: root },
    outfile: 'dist/openai.cjs',
  }),
]);
writeFileSync(`${root}dist/index.js`, LIBRARY);

// One character outside ASCII makes the whole bundle slow to decode, and esbuild leaves them in patterns and tagged templates.
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync(`${root}dist/main.cjs`, readFileSync(`${root}dist/main.cjs`, 'utf8').replace(/[\x80-\uffff]/g, escaped));

const inputs = bundles.flatMap(({ metafile }) =>
  Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)),
);
writeFileSync(
  `${root}dist/THIRD-PARTY-NOTICES.txt`,
  noticesFor(
    inputs.map((input) => join(root, input)),
    `${root}node_modules`,
  ),
);

const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');
execFileSync(process.execPath, [tsc, '-p', `${root}tsconfig.types.json`], { stdio: 'inherit' });

// tsc declares every module. Only those that the library's own declarations reach are shipped.
const reached = new Set([`${root}dist/types/index.d.ts`]);
for (const file of reached) {
  for (const [, path] of readFileSync(file, 'utf8').matchAll(/['"](\.[^'"]+)\.ts['"]/g))
    reached.add(join(dirname(file), `${path}.d.ts`));
}
const declarations = [...reached].map((file) => [file, readFileSync(file)]);
rmSync(`${root}dist/types`, { recursive: true });
for (const [file, content] of declarations) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}
