import type { Language } from '../../change/file-kinds.ts';
import type { FileChange } from '../../core/diff.ts';
import type { GuardRule } from '../../core/guard-rules.ts';
import type { Lexed } from './lexer.ts';

export interface Line extends Lexed {
  /** The file's path in the change, on both sides. */
  path: string;
  side: 'new' | 'old';
  number: number;
  text: string;
  /** Added, on the new side, or removed, on the old. */
  changed: boolean;
}

/** A changed file on both sides. Where only the diff was read, the line numbers have gaps. */
export interface Source {
  file: FileChange;
  /** Null for a file in no language that the guards know. Its lines are then all code. */
  language: Language | null;
  before: Line[];
  after: Line[];
  whole: boolean;
}

export interface ProgramSource extends Source {
  language: Language;
}

/** `unmistakable` blocks anyone's change, `weakening` blocks the generator's, and `notice` never blocks. */
export type Weight = 'unmistakable' | 'weakening' | 'notice';

/** What a rule saw, before the author and the flags decide its severity. */
export interface Signal {
  rule: GuardRule;
  at: Pick<Line, 'path' | 'side' | 'number'>;
  weight: Weight;
  title: string;
  detail: string;
}
