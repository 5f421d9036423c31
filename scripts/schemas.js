// Writes docs/schemas/ and the docs' tables of flags and keys from the source. With --check it only fails if one is out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** File name: [exported schema, title, further keywords]. */
const SCHEMAS = {
  report: ['Report', 'The report of sreview review'],
  loop: ['LoopReport', 'The report of sreview loop'],
  // VS Code reads the two keywords, and would otherwise mark each comment as an error.
  config: ['ProjectConfig', 'sreview.json', { allowComments: true, allowTrailingCommas: true }],
};

const root = fileURLToPath(new URL('..', import.meta.url));

/** Node 20 cannot import TypeScript, so the modules are bundled first. */
async function loadSource() {
  const modules = ['core/report', 'rules/settings', 'rules/layers', 'rules/flags', 'cli/options', 'cli/program'];
  const { outputFiles } = await build({
    stdin: {
      resolveDir: root,
      contents: `export { toJSONSchema } from 'zod';${modules.map((name) => `export * from './src/${name}.ts';`).join('')}`,
    },
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
    // No command is run, so none needs its code. commander is CommonJS, and needs a `require`.
    external: ['./commands/*'],
    banner: { js: `const require = (await import('node:module')).createRequire(${JSON.stringify(import.meta.url)});` },
  });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`);
}

const source = await loadSource();

function schemaText([name, title, keywords]) {
  // As input, a plain object allows fields that it does not name, so a later field breaks no reader.
  const { $schema, ...schema } = source.toJSONSchema(source[name], { io: 'input', target: 'draft-7' });
  return `${JSON.stringify({ $schema, title, ...keywords, ...schema }, null, 2)}\n`;
}

const code = (text) => (text ? `\`${text}\`` : '');
const flagOf = (entry) => (entry.flag ? code(entry.flag[1]) + (source.isRepeatable(entry) ? ' +' : '') : '');
const meaningOf = ({ about, schema }) => (schema.enum ? `${about}: ${schema.options.map(code).join(', ')}` : about);
const markdownTable = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`).join('');

function keysTable(table) {
  // A `--no-x` flag's words describe the key set to false.
  const keyOf = ({ key, flag }) => code(flag?.[1].startsWith('--no-') ? `${key}: false` : key);
  const rows = source
    .entriesOfTable(table)
    .map((entry) => [keyOf(entry), flagOf(entry), meaningOf(entry), source.describeDefault(entry)]);
  return markdownTable(['Key', 'Flag', 'Meaning', 'Default'], rows);
}

const SETTING_FLAGS = new Set(source.flagEntries().map(({ flag }) => flag[1]));

/** Each flag that a command's help lists and that sets no key, with the name of that command. */
function ownFlags(command, name = '') {
  const listed = command.options.filter(({ hidden, flags }) => name && !hidden && !SETTING_FLAGS.has(flags));
  return [
    ...listed.map((flag) => ({ flag, command: name })),
    ...command.commands.flatMap((child) => ownFlags(child, `${name} ${child.name()}`.trim())),
  ];
}

/** A flag is named once, and has a row for each of its meanings. */
function ownFlagsTable() {
  const byName = new Map();
  for (const { flag, command } of ownFlags(source.defineProgram())) {
    if (!byName.has(flag.long)) byName.set(flag.long, { flags: flag.flags, meanings: new Map() });
    const { meanings } = byName.get(flag.long);
    const meaning = source
      .optionDescription({ ...flag, envVar: undefined }, code)
      .replace(/^./, (letter) => letter.toUpperCase())
      .replace(/--[a-z-]+/g, code);
    meanings.set(meaning, [...(meanings.get(meaning) ?? []), code(command)]);
  }
  const rows = [...byName.values()].flatMap(({ flags, meanings }) =>
    [...meanings].map(([meaning, commands], index) => [index === 0 ? code(flags) : '', commands.join(', '), meaning]),
  );
  return markdownTable(['Flag', 'Commands', 'Meaning'], rows);
}

/** A page has each between the comments `<!-- NAME -->` and `<!-- end -->`. */
const TABLES = {
  'project settings': keysTable(source.PROJECT_SETTINGS),
  'personal settings': keysTable(source.PERSONAL_SETTINGS),
  'run settings': keysTable(source.RUN_SETTINGS),
  'own flags': ownFlagsTable(),
};

const withTables = (path) =>
  readFileSync(root + path, 'utf8').replace(
    /(<!-- (?!end)([a-z ]+) -->\n).*?(?=<!-- end -->)/gs,
    (_, start, name) => start + TABLES[name],
  );

const files = [
  ...Object.entries(SCHEMAS).map(([file, schema]) => [`docs/schemas/${file}.schema.json`, schemaText(schema)]),
  ...['docs/configuration.md', 'docs/commands.md'].map((path) => [path, withTables(path)]),
];
for (const [path, text] of files) {
  if (!process.argv.includes('--check')) writeFileSync(root + path, text);
  else if (readFileSync(root + path, 'utf8') !== text) {
    console.error(`${path} is out of date. Run: npm run schemas`);
    process.exitCode = 1;
  }
}
