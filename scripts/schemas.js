// Writes docs/schemas/ from the zod schemas. With --check it writes nothing, and fails if a file is out of date.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** File name: [source module, exported schema, title, further keywords]. */
const SCHEMAS = {
  report: ['src/core/report.ts', 'Report', 'The report of sreview review'],
  loop: ['src/core/report.ts', 'LoopReport', 'The report of sreview loop'],
  // VS Code reads the two keywords, and would otherwise mark each comment as an error.
  config: ['src/rules/schema.ts', 'ProjectConfig', 'sreview.json', { allowComments: true, allowTrailingCommas: true }],
};

const root = fileURLToPath(new URL('..', import.meta.url));

/** Node 20 cannot import TypeScript, so the schema is bundled first. */
async function jsonSchemaOf(module, name) {
  const { outputFiles } = await build({
    stdin: {
      resolveDir: root,
      // As input, a plain object allows fields that it does not name, so a later field breaks no reader.
      contents: `import { toJSONSchema } from 'zod';
        import { ${name} } from './${module}';
        export default toJSONSchema(${name}, { io: 'input', target: 'draft-7' });`,
    },
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
  });
  const bundle = Buffer.from(outputFiles[0].contents).toString('base64');
  return (await import(`data:text/javascript;base64,${bundle}`)).default;
}

for (const [file, [module, name, title, keywords]] of Object.entries(SCHEMAS)) {
  const path = `docs/schemas/${file}.schema.json`;
  const { $schema, ...schema } = await jsonSchemaOf(module, name);
  const text = `${JSON.stringify({ $schema, title, ...keywords, ...schema }, null, 2)}\n`;
  if (!process.argv.includes('--check')) {
    mkdirSync(`${root}docs/schemas`, { recursive: true });
    writeFileSync(root + path, text);
  } else if (!existsSync(root + path) || readFileSync(root + path, 'utf8') !== text) {
    console.error(`${path} is out of date. Run: npm run schemas`);
    process.exitCode = 1;
  }
}
