import { type Finding, hasVerifiedFix, isProven } from '../../core/finding.ts';
import { squeeze } from '../../core/text.ts';
import { isMoreSevere, worstFirst } from '../findings.ts';

const overlap = (a: Finding, b: Finding): boolean =>
  a.path === b.path && a.side === b.side && a.line <= b.endLine && b.line <= a.endLine;

const editedBy = ({ fix, path }: Finding): string[] => [path, ...(fix?.edits ?? []).map((edit) => edit.path)];

const showsFailureOf = ({ repro }: Finding, other: Finding): boolean =>
  squeeze(repro?.after?.output ?? '').includes(squeeze(other.repro?.expect ?? ''));

type Cures = (fixed: Finding, other: Finding) => Promise<boolean>;

/** `first` with `second` merged into it, or null if they are different defects. `first` is held, or the more severe. */
async function merged(first: Finding, second: Finding, cures: Cures): Promise<Finding | null> {
  const isSamePlace = overlap(first, second) && first.rule === second.rule;
  // A held finding keeps its id and severity, so a worse one must stand beside it.
  if (isMoreSevere(second, first)) return null;
  if (!isProven(second)) return isSamePlace ? first : null;
  if (!isProven(first) || first.mutation || second.mutation) {
    const isSameMutation = first.mutation?.patch && first.mutation.patch === second.mutation?.patch;
    return isSameMutation && isProven(first) ? first : null;
  }
  const { title, path, line, repro } = second;
  const isKnown = [first, ...(first.twins ?? [])].some(
    (known) => known.repro?.content === repro?.content && known.repro?.command === repro?.command,
  );
  const both = isKnown ? { ...first } : { ...first, twins: [...(first.twins ?? []), { title, path, line, repro }] };
  // A break stays deliberate only if both reviewers saw it so.
  if (!second.deliberate) delete both.deliberate;
  if (!hasVerifiedFix(first) && !hasVerifiedFix(second)) {
    // A held finding would lend its title and its dismissal to any later defect on its line.
    const failsAlike = !first.held || isKnown || showsFailureOf(first, second) || showsFailureOf(second, first);
    return isSamePlace && first.line === line && failsAlike ? both : null;
  }
  if (!editedBy(first).some((edited) => editedBy(second).includes(edited))) return null;
  if (await cures(first, second)) return both;
  return (await cures(second, first)) ? { ...both, fix: second.fix, suggestion: null } : null;
}

/**
 * Makes one finding of those that different conversations gave for one defect. Proven ones are the same where one fix
 * cures both, and the merged finding keeps both repros. An unproven one yields to another of its kind on the same lines.
 */
export async function mergeTwins(conversations: Finding[][], cures: Cures): Promise<Finding[]> {
  const all = conversations.flatMap((findings, from) => findings.map((finding) => ({ finding, from })));
  const kept: { finding: Finding; from: number[] }[] = [];
  for (const { finding, from } of all.toSorted(
    (a, b) => Number(b.finding.held) - Number(a.finding.held) || worstFirst(a.finding, b.finding),
  )) {
    let isMerged = false;
    for (const earlier of kept.filter((candidate) => !candidate.from.includes(from))) {
      const both = await merged(earlier.finding, finding, cures);
      if (!both) continue;
      Object.assign(earlier, { finding: both, from: [...earlier.from, from] });
      isMerged = true;
      break;
    }
    if (!isMerged) kept.push({ finding, from: [from] });
  }
  return kept.map(({ finding }) => finding);
}
