import type { FileChange } from '../core/diff.ts';
import { decodeBytes } from '../core/encoding.ts';
import type { Files } from '../git/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { projectPath } from '../tools/paths.ts';
import {
  bestMatch,
  type Match,
  matchesIn,
  type Passage,
  type Place,
  passageOfFile,
  passagesOfDiff,
  placeIn,
  readingsOf,
} from './quotes.ts';
import type { Citation } from './submission.ts';

/** The code under review, masked as the reviewer sees it, in which quotes are looked up. */
export class Code {
  private readonly changed = new Map<string, FileChange>();

  constructor(
    files: FileChange[],
    private readonly revisions: { base: Files; head: Files } | null,
    private readonly masker: Masker,
  ) {
    for (const file of files) if (file.status === 'renamed' && file.oldPath) this.changed.set(file.oldPath, file);
    for (const file of files) this.changed.set(file.path, file);
  }

  /** Where a quote really is, or null. The claimed line only chooses among matches. */
  async locate(citation: Citation): Promise<Place | null> {
    const file = this.fileNamed(citation.path);
    const path = file?.path ?? projectPath(citation.path);
    if (!path) return null;
    const claimed = citation.line ?? 0;
    const inDiff = file ? passagesOfDiff(file) : [];
    for (const wanted of readingsOf(citation.quote)) {
      const search = (passages: Passage[]): Match[] =>
        passages.flatMap((passage) => matchesIn(passage, path, wanted, claimed));
      const shown = bestMatch(search(inDiff).filter((match) => match.changed || match.place.side === 'new'));
      if (shown?.distance === 0) return shown.place;
      const inTree = bestMatch(search(await this.whole(path, 'new')));
      // A match in the diff wins over one elsewhere in the file, unless that one is exactly at the claimed line.
      if (shown) return inTree?.distance === 0 ? inTree.place : shown.place;
      const found = inTree ?? (file && bestMatch(search(await this.whole(file.oldPath ?? path, 'old'))));
      if (found) return found.place;
    }
    return null;
  }

  /** The place of a line that the diff shows. */
  at(path: string, line: number, side: Place['side']): Place {
    const file = this.changed.get(path);
    for (const passage of file ? passagesOfDiff(file) : []) {
      const index = passage.side === side ? passage.lines.findIndex((candidate) => candidate.line === line) : -1;
      if (index >= 0) return placeIn(passage, path, index, index);
    }
    return { path, line, endLine: line, side, quote: '', frame: [] };
  }

  private fileNamed(name: string): FileChange | undefined {
    const candidates = [name, projectPath(name) ?? '', name.replace(/^"(.*)"$/, '$1'), name.replace(/^[ab]\//, '')];
    return candidates.map((candidate) => this.changed.get(candidate)).find(Boolean);
  }

  private async whole(path: string, side: Place['side']): Promise<Passage[]> {
    const bytes = await this.revisions?.[side === 'new' ? 'head' : 'base'].read(path);
    return bytes ? [passageOfFile(await this.masker.mask(decodeBytes(bytes)), side)] : [];
  }
}
