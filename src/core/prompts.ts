import { readFileSync } from 'node:fs';
import { packagePath } from './package.ts';

const files = new Map<string, Map<string, string>>();

/** A file's sections, each begun by a `<!-- key -->` line. Text before the first has the key ''. */
function sectionsOf(file: string): Map<string, string> {
  const text = readFileSync(packagePath('prompts', `${file}.md`), 'utf8').replaceAll('\r\n', '\n');
  const sections = text.split(/^(?=<!-- [\w-]+ -->$)/m).map((section): [string, string] => {
    const [marker = '', key = ''] = /^<!-- ([\w-]+) -->\n/.exec(section) ?? [];
    return [key, section.slice(marker.length).trimEnd()];
  });
  return new Map(sections);
}

/**
 * Fills `prompts/FILE.md`, or one section of it when named as `FILE#key`. It takes one pass, so that a `{{name}}`
 * inside a value stays text.
 */
export function prompt(name: string, variables: Record<string, string | number> = {}): string {
  const [file = '', key = ''] = name.split('#');
  const sections = files.get(file) ?? sectionsOf(file);
  files.set(file, sections);
  const template = sections.get(key);
  if (template === undefined) throw new Error(`There is no prompt ${name}.`);
  return template.replace(/\{\{(\w+)\}\}/g, (_, variable: string) => {
    const value = variables[variable];
    if (value === undefined) throw new Error(`The prompt ${name} needs the variable ${variable}.`);
    return String(value);
  });
}

/** Wraps text in a Markdown fence longer than any run of backticks inside it, so that it cannot close the fence. */
export function fence(text: string, label = ''): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const marker = '`'.repeat(longest + 1);
  return `${marker}${label}\n${text.endsWith('\n') ? text : `${text}\n`}${marker}`;
}
