import type { LoopReport, Report } from '../../core/report.ts';
import { inertJson, oneLine } from '../inert.ts';
import { diagnosticsOf } from './diagnostics.ts';

const RUN_SEVERITIES = { error: 'blocker', warning: 'major', note: 'info' } as const;

/** A GitLab Code Quality report. */
export function gitlab(result: Report | LoopReport): string {
  return inertJson(
    diagnosticsOf(result).map(({ title, text, rule, fingerprint, finding, level, path, lines }) => ({
      description: oneLine(`${title} — ${text}`),
      check_name: `sreview/${rule}`,
      fingerprint,
      severity: finding?.severity ?? RUN_SEVERITIES[level],
      location: { path, lines: { begin: lines?.start ?? 1, end: lines?.end ?? 1 } },
    })),
  );
}
