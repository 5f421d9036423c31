import { GUARD_RULES } from '../../core/guard-rules.ts';
import { VERSION } from '../../core/package.ts';
import type { LoopReport, Report } from '../../core/report.ts';
import { inertJson } from '../inert.ts';
import { conclusionOf, linesOf } from '../wording.ts';
import { type Diagnostic, diagnosticsOf, RUN_RULES } from './diagnostics.ts';

const RULE_DESCRIPTIONS = new Map<string, string>(Object.entries({ ...GUARD_RULES, ...RUN_RULES }));

/** SARIF 2.1.0, with the fields that GitHub's code scanning requires on top of the standard. */
export function sarif(result: Report | LoopReport): string {
  const diagnostics = diagnosticsOf(result);
  const rules = [...new Set(diagnostics.map(({ rule }) => rule))];
  const gaps = diagnostics.filter(({ rule }) => rule === 'review-incomplete');
  return inertJson({
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'sreview', version: VERSION, rules: rules.map(describeRule) } },
        invocations: [
          {
            executionSuccessful: gaps.length === 0,
            toolExecutionNotifications: gaps.map((gap) => ({ level: 'error', message: messageOf(gap) })),
          },
        ],
        columnKind: 'utf16CodeUnits',
        results: diagnostics.map((diagnostic) => resultOf(diagnostic, rules.indexOf(diagnostic.rule))),
        properties: { run: result.id, verdict: conclusionOf(result).verdict },
      },
    ],
  });
}

function describeRule(id: string): object {
  const description = { text: RULE_DESCRIPTIONS.get(id) ?? `A finding about ${id}.` };
  return { id, shortDescription: description, fullDescription: description, help: description };
}

function resultOf(diagnostic: Diagnostic, ruleIndex: number): object {
  const { finding, lines } = diagnostic;
  const artifactLocation = { uri: uriOf(diagnostic.path) };
  const lastLine = (lines && finding?.quote.split(/\r?\n|\r$/)[lines.end - lines.start]) ?? '';
  const region = {
    startLine: lines?.start ?? 1,
    startColumn: 1,
    endLine: lines?.end ?? 1,
    endColumn: lastLine.length + 1,
  };
  const suggestion = lines && finding?.suggestion;
  const replacements = typeof suggestion === 'string' && [
    { deletedRegion: region, insertedContent: { text: linesOf(suggestion).join('\n') } },
  ];
  return {
    ruleId: diagnostic.rule,
    ruleIndex,
    level: diagnostic.level,
    message: messageOf(diagnostic),
    locations: [{ physicalLocation: { artifactLocation, region } }],
    // primaryLocationLineHash is left to the uploader, which computes its own and warns about any other.
    partialFingerprints: { 'sreview/v1': diagnostic.fingerprint },
    ...(replacements && { fixes: [{ artifactChanges: [{ artifactLocation, replacements }] }] }),
    ...(finding && {
      properties: {
        severity: finding.severity,
        proof: finding.proof,
        blocking: finding.blocking,
        fix: finding.fix?.status,
      },
    }),
  };
}

/** Even SARIF's plain text has syntax: `{0}` is a placeholder, and `[text](target)` a link. */
function messageOf({ title, text, markdown }: Diagnostic): object {
  const literal = (message: string): string => message.replace(/[{}]/g, '$&$&');
  return { text: literal(`${title}\n${text}`).replaceAll('](', '] ('), markdown: literal(markdown) };
}

function uriOf(path: string): string {
  // Buffer.from replaces a lone surrogate, on which encodeURIComponent would throw.
  return Buffer.from(path).toString().split('/').map(encodeURIComponent).join('/');
}
