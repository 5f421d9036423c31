// Measures how often the guards report something on a repository's history.
//
// The figures in docs/results.md are for the 100 commits, merges aside, up to each of these (give it with --from):
//   axios/axios 23a25af0, colinhacks/zod e516c3ba, pallets/flask 2ac89889, urllib3/urllib3 6a8536b6,
//   gin-gonic/gin dcaa4296, go-chi/chi 735ae2b8, clap-rs/clap 6982fb1c, tokio-rs/tokio ea91b33c,
//   apache/commons-lang d15939ef, mockito/mockito ee8a330d
// The guards were tuned on click, httpx, Poetry, Fastify, Hono, Vite, Caddy, Cobra, axum, ripgrep, Gson and jsoup, so
// those cannot measure them.
import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    commits: { type: 'string', default: '100' },
    from: { type: 'string', default: 'HEAD' },
    'diff-only': { type: 'boolean', default: false },
    verbose: { type: 'boolean', default: false },
  },
});
if (positionals.length === 0) {
  console.error(
    'Usage: node scripts/guard-noise.js [--commits N] [--from REF] [--diff-only] [--verbose] REPOSITORY...',
  );
  process.exit(2);
}

const { parseDiff, runGuards } = await loadSource();
const rows = {};
for (const repository of positionals) rows[repository] = await measure(repository);
const all = { commits: 0, blocked: 0, flagged: 0, blockedAsGenerator: 0 };
for (const row of Object.values(rows)) for (const key of Object.keys(all)) all[key] += row[key];
console.table({ ...rows, all });

/** Node 20 cannot import TypeScript. */
async function loadSource() {
  const { outputFiles } = await build({
    stdin: {
      contents: "export * from './change/parse.ts'; export * from './checks/guards/index.ts';",
      resolveDir: fileURLToPath(new URL('../src', import.meta.url)),
    },
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}

async function measure(repository) {
  const options = { cwd: repository, maxBuffer: 2 ** 28 };
  const filesOf = (revision) => ({
    async read(path) {
      const { status, stdout } = spawnSync('git', ['cat-file', 'blob', `${revision}:${path}`], options);
      return status === 0 ? stdout : null;
    },
  });
  const row = { commits: 0, blocked: 0, flagged: 0, blockedAsGenerator: 0 };
  const range = ['--no-merges', '--min-parents=1', `--max-count=${values.commits}`, values.from];
  const log = execFileSync('git', ['rev-list', ...range], options);
  for (const commit of log.toString().split('\n').filter(Boolean)) {
    const diff = spawnSync('git', ['diff-tree', '-p', '-M', `${commit}^`, commit], options);
    if (diff.status !== 0) {
      console.error(`Left out ${commit}, which git cannot show.`);
      continue;
    }
    const { files } = parseDiff(diff.stdout);
    const input = {
      files,
      revisions: values['diff-only'] ? null : { base: filesOf(`${commit}^`), head: filesOf(commit) },
      allowTestChanges: false,
      disabled: [],
      criteriaPaths: files.map(({ path }) => path).filter((path) => /(^|\/)(CLAUDE|AGENTS|REVIEW)\.md$/.test(path)),
    };
    const asPerson = await runGuards({ ...input, author: 'person' });
    const asGenerator = await runGuards({ ...input, author: 'generator' });
    const blocks = (hit) => hit.severity === 'major';
    row.commits++;
    if (asPerson.some(blocks)) row.blocked++;
    if (asPerson.length > 0) row.flagged++;
    if (asGenerator.some(blocks)) row.blockedAsGenerator++;
    for (const { severity, rule, path, side, line, title } of values.verbose ? asPerson : []) {
      console.log(commit.slice(0, 8), severity, rule, `${path}:${line} (${side})`, JSON.stringify(title));
    }
  }
  return row;
}
