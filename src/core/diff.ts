export const FILE_STATUSES = ['added', 'modified', 'deleted', 'renamed', 'copied'] as const;

export interface DiffLine {
  kind: 'context' | 'added' | 'removed';
  /** Without the marker column and the line end. */
  text: string;
  /** Null for an added line. */
  oldLine: number | null;
  /** Null for a removed line. */
  newLine: number | null;
  /** The file's last line on its side, with no line end. */
  noNewline?: true;
}

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** The text after the second `@@`, usually the enclosing function. */
  heading: string;
  lines: DiffLine[];
  /** In an outline, how many changed lines were counted but not kept. */
  omitted?: { added: number; removed: number };
}

export interface FileChange {
  path: string;
  /** Set for a rename or a copy. */
  oldPath: string | null;
  status: (typeof FILE_STATUSES)[number];
  binary: boolean;
  added: number;
  removed: number;
  /** Git's octal modes, where the diff gives them. */
  oldMode: string | null;
  newMode: string | null;
  hunks: Hunk[];
  /** For a notebook, whose `hunks` and counts are those of its cells: the diff of its JSON, which no model is sent. */
  jsonHunks?: Hunk[];
  /** Some of its lines are not valid UTF-8, and are shown with replacement characters. */
  isMisdecoded?: true;
}

/** The lines of all the hunks, in order. On long lists, `flatMap` takes many times as long. */
export function linesIn(hunks: Hunk[]): DiffLine[] {
  const all: DiffLine[] = [];
  for (const { lines } of hunks) for (const line of lines) all.push(line);
  return all;
}

export function changedLinesIn(hunks: Hunk[]): DiffLine[] {
  return linesIn(hunks).filter(({ kind }) => kind !== 'context');
}

/** The files' paths, with the old ones of those that were renamed or copied. */
export function touchedPaths(files: FileChange[]): string[] {
  return files.flatMap(({ path, oldPath }) => (oldPath ? [path, oldPath] : path));
}
