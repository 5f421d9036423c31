import { createHash } from 'node:crypto';
import { lstatSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { entriesOf, isWithin, jsonOf, textOf } from '../../core/paths.ts';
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
  /** Added by sreview: the size and change time of each installed file that may declare globals. */
  installedStamps: z.record(z.string(), z.string()).optional(),
});

interface TscRecord {
  record: z.infer<typeof BuildInfo>;
  program: z.infer<typeof Program>;
}

/** A file that may have declared globals when tsc read it. */
interface GlobalsFile {
  name: string;
  path: string;
  version: string;
  isInstalled: boolean;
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

function globalsFiles({ program }: TscRecord, file: string, { root, locate }: CacheScene): GlobalsFile[] {
  return program.fileInfos.flatMap((info, index) => {
    const name = program.fileNames[index] ?? '';
    const { version, affectsGlobalScope = false } = typeof info === 'string' ? { version: info } : info;
    // A bare `lib.*` is built into tsc, which drops the records of its other versions.
    if (name.startsWith('lib.')) return [];
    // tsc does not mark a declaration file whose only global is an `export as namespace`.
    if (!affectsGlobalScope && !DECLARATIONS.test(name)) return [];
    const path = locate(relative(root, resolve(dirname(file), name)));
    const isInstalled = !isWithin(path, root);
    // The project's own declaration files are part of the cache's key.
    return affectsGlobalScope || isInstalled ? { name, path, version, isInstalled } : [];
  });
}

function hashOf(path: string): string | null {
  return orElse(() => lstatSync(path).isFile(), false) ? createHash('sha256').update(textOf(path)).digest('hex') : null;
}

function stampOf(path: string, changedBefore = Infinity): string | null {
  const stats = orElse(() => lstatSync(path), null);
  return stats && stats.ctimeMs < changedBefore ? `${stats.size} ${stats.ctimeMs}` : null;
}

/** When a file stops declaring globals, tsc does not check the files that used them again. */
function mayHaveLostGlobals(read: TscRecord, file: string, scene: CacheScene): boolean {
  return globalsFiles(read, file, scene).some(({ name, path, version, isInstalled }) =>
    isInstalled ? stampOf(path) !== read.record.installedStamps?.[name] : hashOf(path) !== version,
  );
}

/** A file that has changed since the copy was made gets no stamp, because tsc may have read it before or after. */
function addInstalledStamps(file: string, scene: CacheScene): void {
  const read = lstatSync(file).mtime > LONG_AGO && readRecord(file);
  if (!read) return;
  const stamps = globalsFiles(read, file, scene)
    .filter(({ isInstalled }) => isInstalled)
    .map(({ name, path }) => [name, stampOf(path, scene.madeAt) ?? '']);
  rmSync(file);
  writeFileSync(file, JSON.stringify({ ...read.record, installedStamps: Object.fromEntries(stamps) }));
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
    (await files.list()).filter(
      (file) => DECLARATIONS.test(file) || /\.json$|(^|\/)(yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$/.test(file),
    ),
  prepare,
  finish: addInstalledStamps,
};
