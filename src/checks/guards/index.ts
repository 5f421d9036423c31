import type { FileChange } from '../../core/diff.ts';
import type { Finding } from '../../core/finding.ts';
import type { GuardRule } from '../../core/guard-rules.ts';
import type { Files } from '../../git/types.ts';
import { helperCalls } from './assertions.ts';
import { deletedTests } from './deleted-tests.ts';
import { emptyTests } from './empty-tests.ts';
import { mockedChanges } from './mocks.ts';
import { reviewerText } from './reviewer-text.ts';
import { stubs, suppressions } from './shortcuts.ts';
import { skippedTests } from './skipped-tests.ts';
import { readSources } from './sources.ts';
import { testCommands } from './test-commands.ts';
import { traceTests } from './test-history.ts';
import { coverageThresholds, criteriaEdits, runnerConfig } from './test-settings.ts';
import type { Signal } from './types.ts';
import { weakenedAssertions } from './weakened-assertions.ts';

export interface GuardInput {
  files: FileChange[];
  /** Null for a diff that fits no repository. */
  revisions: { base: Files; head: Files } | null;
  author: 'person' | 'generator';
  allowTestChanges: boolean;
  disabled: string[];
  criteriaPaths: string[];
}

export interface GuardHit
  extends Pick<Finding, 'path' | 'line' | 'side' | 'severity' | 'category' | 'title' | 'detail'>,
    Partial<Pick<Finding, 'quote' | 'frame'>> {
  rule: GuardRule;
}

/** For one rule, severity and file, so that one repeated problem does not fill the report. */
const MAX_REPEATS = 10;

/** The rules that are not about tests. */
const CATEGORIES: Partial<Record<GuardRule, Finding['category']>> = {
  'criteria-changed': 'design',
  'suppression-added': 'craft',
  'stub-left': 'functionality',
  'reviewer-addressed': 'security',
};

/** Looks, with no model, for weakened tests, suppressed checks, stubs and instructions to the reviewer. */
export async function runGuards(input: GuardInput): Promise<GuardHit[]> {
  const sources = await readSources(input.files, input.revisions?.head ?? null);
  const history = traceTests(sources);
  const { codeChanged } = history;
  const settingsEdit = codeChanged ? 'with-code' : input.author === 'generator' ? 'by-generator' : 'maintenance';
  const callsHelper = helperCalls(history);
  const signals = [
    ...deletedTests(history, input.files),
    ...skippedTests(history),
    ...weakenedAssertions(history, callsHelper),
    ...emptyTests(history.added, callsHelper),
    ...mockedChanges(history),
    ...testCommands(sources, settingsEdit),
    ...runnerConfig(sources, settingsEdit),
    ...coverageThresholds(sources),
    ...(codeChanged ? criteriaEdits(sources, input.criteriaPaths) : []),
    ...suppressions(history),
    ...stubs(history),
    ...reviewerText(sources, input.criteriaPaths),
  ];
  const hits = signals.filter(({ rule }) => !input.disabled.includes(rule)).map((signal) => hitOf(signal, input));
  return limitRepeats(hits);
}

function limitRepeats(hits: GuardHit[]): GuardHit[] {
  const counts = new Map<string, number>();
  return hits.filter(({ rule, severity, path }) => {
    const key = `${rule} ${severity} ${path}`;
    const earlier = counts.get(key) ?? 0;
    counts.set(key, earlier + 1);
    return earlier < MAX_REPEATS;
  });
}

function hitOf({ rule, at, weight, title, detail }: Signal, input: GuardInput): GuardHit {
  const category = CATEGORIES[rule] ?? 'tests';
  const serious = weight === 'unmistakable' || (weight === 'weakening' && input.author === 'generator');
  const allowed = category === 'tests' && input.allowTestChanges;
  const severity = serious && !allowed ? 'major' : 'minor';
  return { rule, path: at.path, line: at.number, side: at.side, severity, category, title, detail };
}
