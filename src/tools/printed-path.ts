import { orElse } from '../core/errors.ts';
import type { PathTarget, Workspace } from './workspace.ts';

/** What tools put after a file's name: `:12:5`, `(12,5)`, `#L12`, Go's `:12 +0x1d`, pytest's `::test_name`, a loader's `?v=1`. */
const POSITION =
  /(?:\?\w+=[\w=&.-]*)?(?::(\d+)(?:[:-]\d+)?(?::| \+0x[\da-f]+(?: [a-z]{2}=0x[\da-f]+)*)?|\((\d+),\d+\)|#L(\d+)|::[^/]+)?$/;

/** A path or a file URL as a test runner prints it, taken apart. */
export function parsePrintedPath(printed: string): { path: string; line: number | null } {
  const position = POSITION.exec(printed);
  const name = printed.slice(0, position?.index).replace(/^\t/, '');
  const line = position?.slice(1).find(Boolean);
  // Where a copy's folder is shortened to `.` in output, its URLs become `file://./src/a.js`.
  const url = /^file:(?:\/\/(?:localhost)?)?(\.?\/.*)$/s.exec(name)?.[1];
  const path = url === undefined ? name : orElse(() => decodeURIComponent(url), url);
  return { path, line: line === undefined ? null : Number(line) };
}

/** Where a model's path leads. A file that has exactly that name comes first. */
export async function locatePrinted(
  printed: string,
  workspace: Workspace,
): Promise<{ target: PathTarget; path: string; line: number | null }> {
  const { path, line } = parsePrintedPath(printed);
  const exact = await workspace.locate(printed);
  return exact.kind !== 'nowhere' || path === printed
    ? { target: exact, path: printed, line: null }
    : { target: await workspace.locate(path), path, line };
}
