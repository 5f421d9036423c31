import { lstatSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { entriesOf, isWithin, jsonOf, textOf } from '../../core/paths.ts';
import { digest } from '../../core/text.ts';
import { type CacheScene, type Compiler, PROJECT } from './types.ts';

/** Older than any source, since `tsc -b` skips a project whose record is newer than its files. */
const LONG_AGO = new Date(1000);

const DECLARATIONS = /\.d\.[cm]?ts$/;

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
const BuildInfo = z.looseObject({
  version: z.string().regex(/^[5-7]\./),
  program: z.unknown().optional(),
  /** Added by sreview: the state of each file that may declare globals. Each tsc hashes files in its own way. */
  globalsStamps: z.record(z.string(), z.string()).optional(),
});

interface TscRecord {
  record: z.infer<typeof BuildInfo>;
  program: z.infer<typeof Program>;
}

function recordsIn(root: string, folder = '.'): string[] {
  return entriesOf(join(root, folder)).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return ['node_modules', '.git'].includes(entry.name) ? [] : recordsIn(root, path);
    return entry.isFile() && /\.tsbuildinfo$|^tsbuildinfo\.json$/.test(entry.name) ? [path] : [];
  });
}

function readRecord(file: string): TscRecord | undefined {
  const record = lstatSync(file).isFile() ? BuildInfo.safeParse(jsonOf(file)).data : undefined;
  const program = Program.safeParse(record?.program ?? record).data;
  return record && program && { record, program };
}

const pathOf = (name: string, file: string, { root, locate }: CacheScene): string =>
  locate(relative(root, resolve(dirname(file), name)));

/** Null for an installed file that has changed since the copy was made, as tsc may have read it before or after. */
function stampOf(path: string, { root, madeAt }: CacheScene): string | null {
  const stats = orElse(() => lstatSync(path), null);
  if (!stats?.isFile()) return null;
  if (isWithin(path, root)) return digest(textOf(path));
  return stats.ctimeMs < madeAt ? `${stats.size} ${stats.ctimeMs}` : null;
}

/** When a file stops declaring globals, tsc does not check the files that used them again. */
function mayHaveLostGlobals({ record: { globalsStamps } }: TscRecord, file: string, scene: CacheScene): boolean {
  if (!globalsStamps) return true;
  return Object.entries(globalsStamps).some(([name, stamp]) => stampOf(pathOf(name, file, scene), scene) !== stamp);
}

function addGlobalsStamps(file: string, scene: CacheScene): void {
  const read = lstatSync(file).mtime > LONG_AGO && readRecord(file);
  if (!read) return;
  const stamps = read.program.fileNames.flatMap((name, index) => {
    const [info, path] = [read.program.fileInfos[index], pathOf(name, file, scene)];
    // A bare `lib.*` is built into tsc, which drops the records of its other versions.
    if (name.startsWith('lib.')) return [];
    // tsc does not mark a file whose only global is an `export as namespace`. Installed ones are too many to read.
    const mayBeUmd = (): boolean =>
      !isWithin(path, scene.root) ||
      (orElse(() => lstatSync(path).isFile(), false) && /\bexport\s+as\s+namespace\b/.test(textOf(path)));
    const isWatched = (typeof info === 'object' && info.affectsGlobalScope) || (DECLARATIONS.test(name) && mayBeUmd());
    return isWatched ? [[name, stampOf(path, scene) ?? '']] : [];
  });
  rmSync(file);
  writeFileSync(file, JSON.stringify({ ...read.record, globalsStamps: Object.fromEntries(stamps) }));
}

/** No output is kept, so the record must say that none has been written. One that is not understood is dropped. */
function prepare(file: string, scene: CacheScene): void {
  const read = readRecord(file);
  rmSync(file, { recursive: true });
  if (!read || mayHaveLostGlobals(read, file, scene)) return;
  const { record, program } = read;
  const sources = program.fileNames.flatMap((name, index) => (DECLARATIONS.test(name) ? [] : index + 1));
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
  unwatched: async (files) =>
    (await files.list()).filter((file) => /\.json$|(^|\/)(yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$/.test(file)),
  prepare,
  finish: addGlobalsStamps,
};
