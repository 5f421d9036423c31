import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Files } from '../../git/types.ts';
import { parseJUnit } from './junit.ts';

export type TestResults = NonNullable<ReturnType<typeof parseJUnit>>;

const MAX_REPORT_BYTES = 50 * 2 ** 20;
const NOT_SEARCHED = new Set(['.git', 'node_modules', '.venv', 'venv']);
const JUNIT = /<testsuites?[\s>]/;

async function* xmlFilesIn(root: string, folder = ''): AsyncGenerator<string> {
  // Links are neither files nor folders here, so a check cannot point us outside the copy.
  for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
    const path = folder ? `${folder}/${entry.name}` : entry.name;
    if (entry.isDirectory() && !NOT_SEARCHED.has(entry.name)) yield* xmlFilesIn(root, path);
    else if (entry.isFile() && entry.name.endsWith('.xml')) yield path;
  }
}

/** The JUnit XML that a check wrote or printed. Null if there is none, or if any is damaged. */
export async function collectTestResults(folder: string, tree: Files, output: string): Promise<TestResults | null> {
  const reports: string[] = [];
  for await (const path of xmlFilesIn(folder)) {
    if ((await stat(join(folder, path))).size > MAX_REPORT_BYTES) return null;
    const xml = await readFile(join(folder, path), 'utf8');
    // A report that came with the code says nothing about this run.
    if (JUNIT.test(xml) && (await tree.read(path))?.toString() !== xml) reports.push(xml);
  }
  const printed = /<testsuites[\s>][\s\S]*<\/testsuites>/.exec(output);
  if (printed && reports.length === 0) reports.push(printed[0]);
  const parsed = reports.map(parseJUnit);
  return parsed.length > 0 && parsed.every((tests) => tests !== null) ? parsed.flat() : null;
}
