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

/** Each flag that some command's help lists, with the commands that list it. Flags that `keyOf` finds alike share a row. */
function listedFlags(keyOf) {
  const rows = new Map();
  const visit = (command, name) => {
    for (const flag of command.options.filter(({ hidden }) => name && !hidden)) {
      const key = keyOf(flag);
      if (key) rows.set(key, { flag, commands: [...(rows.get(key)?.commands ?? []), code(name)] });
    }
    for (const child of command.commands) visit(child, `${name} ${child.name()}`.trim());
  };
  visit(source.defineProgram(), '');
  return [...rows.values()].map(({ flag, commands }) => ({ flag, commands: commands.join(', ') }));
}

const SETTING_FLAGS = new Set(source.flagEntries().map(({ flag }) => flag[1]));
// `apply --branch` has a setting's name, but is that command's own, and so has no heading in its help.
const isSetting = ({ flags, helpGroupHeading }) => SETTING_FLAGS.has(flags) && helpGroupHeading !== undefined;

function ownFlagsTable() {
  const rows = listedFlags(
    (flag) => !isSetting(flag) && JSON.stringify([flag.flags, flag.description, flag.argChoices]),
  );
  const meaning = (flag) =>
    source
      .optionDescription({ ...flag, envVar: undefined }, code)
      .replace(/^./, (letter) => letter.toUpperCase())
      .replace(/--[a-z-]+/g, code);
  const order = (row) => rows.findIndex(({ commands }) => commands === row.commands);
  return markdownTable(
    ['Commands', 'Flag', 'Meaning'],
    rows
      .toSorted((one, other) => order(one) - order(other))
      .map(({ flag, commands }) => [commands, code(flag.flags), meaning(flag)]),
  );
}

function settingFlagsTable() {
  const byCommands = new Map();
  for (const { flag, commands } of listedFlags((flag) => isSetting(flag) && flag.long))
    byCommands.set(commands, [...(byCommands.get(commands) ?? []), code(flag.long)]);
  return markdownTable(
    ['Flags', 'Commands'],
    [...byCommands].map(([commands, flags]) => [flags.join(', '), commands]),
  );
}

/** A page has each between the comments `<!-- NAME -->` and `<!-- end -->`. */
const TABLES = {
  'project settings': keysTable(source.PROJECT_SETTINGS),
  'personal settings': keysTable(source.PERSONAL_SETTINGS),
  'run settings': keysTable(source.RUN_SETTINGS),
  'own flags': ownFlagsTable(),
  'setting flags': settingFlagsTable(),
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
