import { once } from '../../core/async.ts';
import { count } from '../../core/text.ts';
import { changedIn, indentOf, multisetOf, withoutFormatting } from './sources.ts';
import type { TestHistory } from './test-history.ts';
import type { Line, ProgramSource, Signal } from './types.ts';
import { declaredBy } from './words.ts';

const SUPPRESSING_COMMENT =
  /^\W{0,9}(?:(?:es|ox)lint-disable[\w-]*|tslint:disable|biome-ignore|deno-lint-ignore|ts-(?:ignore|nocheck|expect-error)|(?:istanbul|[cv]8) ignore|(?:ruff: ?|flake8: ?)?noqa|(?:type|pyright|mypy): ?ignore|pylint: ?disable|pragma: no cover|nolint|lint:ignore|nosec|NOSONAR|NOPMD)\b/;
const SUPPRESSING_CODE = /#!?\[allow\([^)]*|@Suppress(?:FB)?Warnings\b/;
const GENERATED = /@generated|\bDO NOT EDIT\b|auto-?generated/i;

const THROWS = /\bthrow new \w+\(|\braise \w+|\bpanic!?\(|\breturn\b.*\b(?:errors\.New|Errorf)\(/;
const UNFINISHED = /not (?:yet )?implemented|unimplemented|implement me|\bTODO\b/i;
const STUB_COMMENT =
  /^\W{0,9}(?:TODO|FIXME)\W{0,9}(?:implement|fill in|real implementation|auto-generated method stub)|^\W{0,9}(?:stub|placeholder)(?: implementation)?\W{0,9}$/i;
const DOES_NOTHING =
  /^\s*(?:pass|\.\.\.|\}|return(?: (?:null|nil|None|undefined|true|false|True|False|0|\[\]|\{\}|""|''|nil, nil))?;?)$/;

/** One signal a file, since a reader who has seen one suppression will look at the rest. */
export function suppressions(history: TestHistory): Signal[] {
  const moved = removedKeys(history, suppressionOn);
  return history.programs
    .filter((source) => !isGenerated(source))
    .flatMap((source): Signal[] => {
      const lines = changedIn(source.after).filter((line) => {
        const suppression = suppressionOn(line);
        if (suppression === undefined || moved(suppression)) return false;
        // Tests pass wrong types on purpose.
        return !history.isTestLine(line) || /nocheck/.test(suppression);
      });
      const title = `${count(lines.length, 'new suppression')} of a lint, type or coverage check`;
      const detail =
        'A suppressed warning no longer fails the check that raised it. Fix its cause where that can be done.';
      return lines[0] ? [{ rule: 'suppression-added', at: lines[0], weight: 'notice', title, detail }] : [];
    });
}

/** A `multisetOf` the removed lines' keys. It is made on first use, which most changes never reach. */
function removedKeys({ programs }: TestHistory, keyOf: (line: Line) => string | undefined): (key: string) => boolean {
  const removed = once(() =>
    multisetOf(programs.flatMap(({ before }) => changedIn(before).flatMap((line) => keyOf(line) ?? []))),
  );
  return (key) => removed()(key);
}

function suppressionOn(line: Line): string | undefined {
  const text = (SUPPRESSING_COMMENT.exec(line.comment) ?? SUPPRESSING_CODE.exec(line.code))?.[0];
  return text && withoutFormatting(text);
}

function isGenerated(source: ProgramSource): boolean {
  return source.after.slice(0, 5).some((line) => GENERATED.test(line.comment));
}

export function stubs(history: TestHistory): Signal[] {
  const wasThere = removedKeys(history, (line) => withoutFormatting(line.text));
  const moved = (line: Line): boolean => wasThere(withoutFormatting(line.text));
  return history.programs.flatMap((source) =>
    source.after
      .filter((line, index) => line.changed && !history.isTestLine(line) && isStub(source, index))
      .filter((line) => !moved(line) && !isGenerated(source))
      .map((line) => ({
        rule: 'stub-left',
        at: line,
        weight: 'notice',
        title: 'A stub stands in for the implementation',
        detail: 'Callers get an error or a dummy value from here. Write the code, or leave the function out.',
      })),
  );
}

function isStub({ after, language }: ProgramSource, index: number): boolean {
  const line = after[index] as Line;
  if (/\btodo!\(/.test(line.code)) return true;
  const bare = /\braise NotImplementedError\b|\bunimplemented!\(/.test(line.code);
  const throws = bare || (THROWS.test(line.code) && UNFINISHED.test(line.uncommented));
  const hasTodo = STUB_COMMENT.test(line.comment);
  if (!throws && !hasTodo) return false;

  const above = after
    .slice(Math.max(0, index - 40), index)
    .filter((each) => /[^\s"']/.test(each.code) && !each.continued);
  const opener = declaredBy(line) ? line : above.at(-1);
  // A throw inside a branch is an unsupported case. Only a function's first statement can be a stub.
  if (!opener || !(declaredBy(opener) || /^\s*\).*[:{]$/.test(opener.code))) return false;
  if (!throws) return DOES_NOTHING.test(after.slice(index, index + 5).find((each) => each.code !== '')?.code ?? '');
  // Python and JavaScript write an abstract method as one that throws.
  const mayBeAbstract = (language === 'python' || language === 'javascript') && indentOf(opener) > 0;
  return !mayBeAbstract || /\bTODO\b|\byet\b/i.test(line.text);
}
