import { createHash } from 'node:crypto';
import { lstatSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { entriesOf, isWithin, jsonOf, textOf } from '../../core/paths.ts';
import { type Compiler, PROJECT } from './types.ts';

/** Older than any source, since `tsc -b` skips a project whose record is newer than its files. */
const LONG_AGO = new Date(1000);

const Program = z.looseObject({
  fileNames: z.array(z.string()),
  fileInfos: z.array(
    z.union([z.string(), z.looseObject({ version: z.string(), affectsGlobalScope: z.boolean().optional() })]),
  ),
  options: z
    .looseObject({ outFile: z.never(), assumeChangesOnlyAffectDirectDependencies: z.literal(false) })
    .partial()
    .optional(),
});
/** Before TypeScript 5.6, the program has a field of its own. */
const BuildInfo = z.looseObject({ version: z.string().regex(/^[5-7]\./), program: z.unknown().optional() });

function recordsIn(root: string, folder = '.'): string[] {
  return entriesOf(join(root, folder)).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return ['node_modules', '.git'].includes(entry.name) ? [] : recordsIn(root, path);
    return entry.isFile() && /\.tsbuildinfo$|^tsbuildinfo\.json$/.test(entry.name) ? [path] : [];
  });
}

/** When a file stops declaring globals, tsc does not check the files that used them again. */
function mayHaveLostGlobals({ fileNames, fileInfos }: z.infer<typeof Program>, folder: string, root: string): boolean {
  return fileInfos.some((info, index) => {
    const name = fileNames[index] ?? '';
    const path = resolve(folder, name);
    const isInstalled = !isWithin(path, root) || /^lib\.|(^|\/)node_modules\//.test(name);
    if (typeof info === 'string' || !info.affectsGlobalScope || isInstalled) return false;
    const isFile = orElse(() => lstatSync(path).isFile(), false);
    return !isFile || createHash('sha256').update(textOf(path)).digest('hex') !== info.version;
  });
}

/** No output is kept, so the record must say that none has been written. One that is not understood is dropped. */
function prepare(file: string, root: string): void {
  const record = lstatSync(file).isFile() ? BuildInfo.safeParse(jsonOf(file)).data : undefined;
  const program = Program.safeParse(record?.program ?? record).data;
  rmSync(file, { recursive: true });
  if (!record || !program || mayHaveLostGlobals(program, dirname(file), root)) return;
  const sources = program.fileNames.flatMap((name, index) => (/\.d\.[cm]?ts$/.test(name) ? [] : index + 1));
  const unwritten = {
    ...program,
    affectedFilesPendingEmit: sources,
    ...(program.options?.composite === true && { emitSignatures: sources }),
  };
  writeFileSync(file, JSON.stringify(record.program ? { ...record, program: unwritten } : unwritten));
  utimesSync(file, LONG_AGO, LONG_AGO);
}

/** Keeps the records of incremental builds, by which tsc knows from their content which files it has checked. */
export const typescript: Compiler = {
  name: 'typescript',
  places: (files) => (files.some((file) => /(^|\/)[tj]sconfig[^/]*\.json$/.test(file)) ? [PROJECT] : []),
  partsOf(root) {
    const records = recordsIn(root);
    return records.some((path) => lstatSync(join(root, path)).mtime > LONG_AGO) ? records : [];
  },
  // Settings, manifests and lock files decide how imports resolve, and tsc misses some edits to an imported JSON file.
  unwatched: (files) => files.filter((file) => /\.json$|(^|\/)(yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$/.test(file)),
  prepare,
};
