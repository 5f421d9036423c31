import type { FileChange } from '../core/diff.ts';
import { isTestPath } from './file-kinds.ts';

/** What starts at a line, from the best place for a cut to the worst. */
export const STARTS = { test: 0, declaration: 1, member: 2, hunk: 3, paragraph: 4, line: 5 };

/** Only the start of a line is read, which bounds the time that the patterns take. */
const LINE_START = 200;
const TEST =
  /^\s*(?:[xf]?(?:it|test|describe|suite|context|Deno\.test)(?:\.\w+)*(?:[(`]| ['"])|(?:async )?def test|class Test|func (?:Test|Benchmark|Fuzz|Example)|@(?:\w*Test|TestFactory)\b|(?:public )?void test)/;
const RUST_TEST = /^\s*#\[(?:\w+::)?(?:rs)?test\b/;
const DECLARATION =
  /^(?:(?:export|function|class|interface|enum|type|const|let|var|async|abstract|def|func|fn|pub|impl|struct|trait|mod|static|public|final)\b|[A-Za-z_$].*\{$)/;
const MEMBER =
  /^\s+(?:(?:async )?(?:def|fn|function|class) |(?:pub|public|protected|private|static)\b.*\(|(?!(?:if|for|while|switch|catch|with)\b)(?:async )?[\w$#]+\([^()]*\)(?:: [^{]+)? \{$)/;
/** Lines that belong to what follows them: comments, decorators, attributes and the opening of a suite. */
const LEAD_IN = /^\s*(?:\/\/|\/\*|\*[ /]|\*$|#|@|(?:describe|suite|context)\b.*\{$|class Test.*:$)/;

/** For each line of a file's hunks, in order, one of `STARTS`. */
export function findCutPoints({ path, hunks }: FileChange): number[] {
  const isTest = isTestPath(path);
  const startOf = (text: string): number => {
    if (RUST_TEST.test(text) || (isTest && TEST.test(text))) return STARTS.test;
    if (DECLARATION.test(text)) return STARTS.declaration;
    return MEMBER.test(text) ? STARTS.member : STARTS.line;
  };

  let enclosing = '';
  return hunks.flatMap(({ heading, lines }) => {
    // Git heads a hunk with the last unindented line before it. A new one means that the last hunk's function ended.
    const opening = enclosing.startsWith(heading) ? STARTS.hunk : isTest ? STARTS.test : STARTS.declaration;
    enclosing = heading;
    const points = lines.map(({ text }, index) => {
      if (index === 0) return opening;
      return text.trim() && !lines[index - 1]?.text.trim() ? STARTS.paragraph : STARTS.line;
    });
    let leadIn: number | null = null;
    let removedStart = STARTS.line;
    for (const [index, { kind, text: whole }] of lines.entries()) {
      const text = whole.slice(0, LINE_START);
      let start = startOf(text);
      if (kind === 'context') removedStart = STARTS.line;
      else if (kind === 'removed') removedStart = Math.min(removedStart, start);
      else if (start === removedStart && start !== STARTS.line) {
        // This line probably replaces the removed one, and the two are best read together.
        start++;
        removedStart = STARTS.line;
      }
      const first: number = leadIn ?? index;
      points[first] = Math.min(points[first] ?? start, start);
      leadIn = LEAD_IN.test(text) || isInDecorator(text, lines[first]?.text ?? '', index - first) ? first : null;
      if (kind !== 'added' && /^[A-Za-z_$]/.test(text)) enclosing = text;
    }
    return points;
  });
}

/** The arguments of a decorator that spans lines are indented further, or close its brackets. */
function isInDecorator(text: string, first: string, distance: number): boolean {
  const indent = distance > 0 ? /^\s*(?=@)/.exec(first.slice(0, LINE_START))?.[0] : undefined;
  return indent !== undefined && text.startsWith(indent) && /^[\s)\]}]/.test(text.slice(indent.length));
}
