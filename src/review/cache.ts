import * as z from 'zod';
import { VERSION } from '../core/package.ts';
import { LoggedCommand, NO_USAGE, PageProblem } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { digest } from '../core/text.ts';
import type { Cache } from '../store/cache.ts';
import { type Coverage, examine } from './evidence.ts';
import { reviewerFinding } from './findings.ts';
import { buildPacket, type PacketSource, type PartAssignment } from './packet.ts';
import type { PartReview, ReviewerSetup } from './reviewer.ts';
import { Lookup, lookupsHold } from './reviewer-tools.ts';
import { Submission } from './submission.ts';

/** The lines on which test runners and build tools say how long something took. */
const TIMED_LINES = [
  /^\s*[✔✓√✖✗×✕❯▶﹣↓] /, // node --test, vitest, jest, mocha
  /^\s*(PASS|FAIL|ok|--- (PASS|FAIL|SKIP):)\s/, // jest, go
  /^\s*(Duration|Start at|Time:|Done in|Finished|Ran \d+ tests?|BUILD \w+ in|real|user|sys)\s/,
  /\b\d+ (passed|failed|passing|skipped|deselected|errors?|warnings?)\b|\bno tests ran\b/, // pytest, mocha, cargo
  /^[\d.]+s (call|setup|teardown) /, // pytest --durations
  /\b(Time elapsed|Total time):|\b(SUCCESS|FAILURE) \[/, // maven
];
const DURATION =
  /\(?\b(\d+(:\d\d){1,2}([.,]\d+)?( min)?|\d[\d.,]{0,20} ?(ns|[µu]s|ms|s|m|secs?|seconds?|milliseconds?|min))\b\)?|, estimated|\(cached\)/g;
const VOLATILE = [
  /\d{4}-\d\d-\d\d[T _]\d\d[:_]\d\d[:_]\d\d[\d._]*(Z|[+-]\d\d:?\d\d)?/g,
  /^\W{0,3}(\d{4}\/\d\d\/\d\d )?\d{1,2}:\d\d:\d\d([.,]\d+)?\b/g,
  /\b(duration_ms|seed|pid)["':= ]+[\d.e-]+|\btime="[\d.]+"|"Elapsed":[\d.]+/gi,
  /\b0x[0-9a-f]{6,}\b|\(node:\d+\)/g,
];
const TEMPORARY_PATH = /(\/private)?\/(tmp|var\/folders)\/[^\s:'")]+/g;
/** A value that an assertion shows is a result, however much it looks like a time. */
const COMPARED = /^\s*([-+] |(expected|received|actual|left|right)\b)/i;
/** Their width follows the timing that they frame. */
const RULES = /^=+ | =+$|[=-]{3,}/g;

function steadyLine(line: string): string {
  if (COMPARED.test(line)) return line;
  const steady = VOLATILE.reduce((text, pattern) => text.replace(pattern, ''), line);
  return (TIMED_LINES.some((pattern) => pattern.test(line)) ? steady.replace(DURATION, '') : steady).replace(
    RULES,
    ' ',
  );
}

/** Test output less what differs between two runs of the same code: timings, temporary paths, the order of lines. */
export function steadyOutput(output: string): string {
  return output
    .replace(/\[… \d+ characters cut …\]/, '')
    .replace(TEMPORARY_PATH, '')
    .split('\n')
    .map((line) => steadyLine(line).replace(/\s+/g, ' ').trim())
    .sort()
    .join('\n');
}

const CachedReview = z.object({
  submission: Submission,
  paths: z.array(z.string()).optional(),
  lookups: z.array(Lookup),
  commands: z.array(LoggedCommand),
  problems: z.array(PageProblem),
  screenshots: z.array(z.object({ base64: z.string() })),
  /** Set where the reviewer ran something, which may have depended on any file. */
  trees: z.string().nullable(),
  fallbackModel: z.string().optional(),
});

const TOO_LONG = 'too long';

const NamedPaths = z.object({ paths: z.array(z.string()) });
/** What is read of a part's entry, or of the entry for a whole review. */
const CoveredPaths = z.union([
  NamedPaths.transform((part) => ({ parts: [part] })),
  z.object({ parts: z.array(NamedPaths) }),
]);

/** Every file that some cached review has covered, in any version. */
export function pathsInCache(cache: Cache): Set<string> {
  const parts = cache.keys().flatMap((key) => cache.get(key, CoveredPaths)?.parts ?? []);
  return new Set(parts.flatMap(({ paths }) => paths));
}

/** Keeps each valid review, and gives it back while all that shaped it is unchanged. */
export class ReviewCache {
  /** A digest of all that every part's packet has, and of the unchanged files that the change imports. */
  readonly context: string;
  /** The same without those files, the list of changed ones and what the checks printed, which any edit may change. */
  readonly standard: string;

  constructor(
    private readonly cache: Cache,
    private readonly setup: ReviewerSetup,
    source: PacketSource,
    endpoint: string,
    imported: string,
  ) {
    const checks = source.checks.map((check) => ({ ...check, output: '' }));
    const outputs = source.checks.map(({ output }) => steadyOutput(output));
    const nothing: PartAssignment = { kind: 'whole', files: [] };
    const { system, shared } = buildPacket({ ...source, checks }, nothing);
    this.context = digest(VERSION, endpoint, setup.model, setup.effort, system, shared, imported, ...outputs);
    const results = source.checks.map(({ command, status, output }) => [
      command,
      status === 'supplied' ? steadyOutput(output) : '',
    ]);
    const rules = JSON.stringify([source.criteria, source.requirements, source.reviewers, results, source.paths]);

    this.standard = digest(VERSION, endpoint, setup.model, setup.effort, system, rules);
  }

  /** Quotes are matched and repros run afresh: only the model's words are taken from the cache. */
  async recall(packet: Packet, reviewer: number, coverage: Coverage): Promise<PartReview | null> {
    const entry = this.cache.get(this.keyOf(packet, reviewer), CachedReview);
    if (!entry || (entry.trees !== null && entry.trees !== this.trees())) return null;
    if (entry.fallbackModel && entry.fallbackModel !== this.setup.fallbackModel) return null;
    if (!(await lookupsHold(entry.lookups, this.setup.access))) return null;
    const { submission, claims } = await examine(entry.submission, this.setup.code, coverage);
    if (!submission) return null;
    const { lookups, commands, problems } = entry;
    const screenshots = entry.screenshots.map(({ base64 }) => Buffer.from(base64, 'base64'));
    return {
      submission,
      failure: null,
      findings: await Promise.all(claims.map(reviewerFinding).map(this.setup.prove)),
      activity: { lookups, commands, problems, screenshots, usedBrowser: false, triedRepro: false },
      usage: NO_USAGE,
      fallbackModel: entry.fallbackModel,
    };
  }

  keep(packet: Packet, reviewer: number, paths: string[], { submission, activity, fallbackModel }: PartReview): void {
    if (!submission) return;
    const { lookups, commands, problems } = activity;
    const entry: z.infer<typeof CachedReview> = {
      submission,
      paths,
      fallbackModel,
      lookups,
      commands,
      problems,
      screenshots: activity.screenshots.map((bytes) => ({ base64: bytes.toString('base64') })),
      trees: commands.length > 0 || activity.usedBrowser || activity.triedRepro ? this.trees() : null,
    };
    this.cache.set(this.keyOf(packet, reviewer), entry);
  }

  /** Notes that the model found a packet too long, so that a rerun goes straight to its halves. */
  keepTooLong(packet: Packet): void {
    this.cache.set(this.keyOf(packet), TOO_LONG);
  }

  wasTooLong(packet: Packet): boolean {
    return this.cache.get(this.keyOf(packet), z.literal(TOO_LONG)) !== null;
  }

  private keyOf(packet: Packet, reviewer = 0): string {
    return digest(this.context, packet.part, String(reviewer));
  }

  private trees(): string {
    return JSON.stringify(this.setup.access?.revisions ?? null);
  }
}
