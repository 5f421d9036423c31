import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const NOTICE_FILE = /^(licen[cs]e|copying|notice)([.-](?![cm]?[jt]s).*)?$/i;
const RULE = '='.repeat(80);

/** The package that a file belongs to, as its folder and its name. */
const packageOf = (file) => /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? [];

/** A package's file may itself be a bundle. Its source map then names the packages inside, which must be installed. */
function foldersFor(file, modules) {
  const [folder, name] = packageOf(file);
  if (!folder) return [];
  const { sources = [] } = existsSync(`${file}.map`) ? JSON.parse(readFileSync(`${file}.map`, 'utf8')) : {};
  const inner = sources.flatMap((source) => packageOf(source)[1] ?? []).filter((other) => other !== name);
  return [folder, ...inner.map((other) => join(modules, other))];
}

function noticeOf(folder, modules) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder, { recursive: true })
    .filter((path) => NOTICE_FILE.test(basename(path)) && !path.includes('node_modules'))
    .sort()
    .map((path) => readFileSync(join(folder, path), 'utf8').replace(/\r/g, '').trim());
  if (texts.length === 0) {
    if (license !== 'MIT') throw new Error(`${name} ships no licence text, and its licence is ${license}.`);
    const terms = /Permission is hereby granted.*/s.exec(readFileSync(join(modules, '../LICENSE'), 'utf8'))[0];
    texts.push(`Copyright (c) ${author?.name ?? author ?? `the authors of ${name}`}\n\n${terms.trim()}`);
  }
  return `${RULE}\n${name} ${version} (${license})\n${RULE}\n\n${[...new Set(texts)].join('\n\n')}\n`;
}

/** The licence of every package that one of these bundled files comes from. */
export function noticesFor(files, modules) {
  const folders = new Set(files.flatMap((file) => foldersFor(file, modules)));
  const notices = new Set([...folders].map((folder) => noticeOf(folder, modules)));
  return ["sreview's bundles hold code from these packages.\n", ...[...notices].sort()].join('\n');
}
