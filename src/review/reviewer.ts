import { type Finding, isProven } from '../core/finding.ts';
import { clipOutput } from '../core/output/clip.ts';
import { fence, prompt } from '../core/prompts.ts';
import { addUsage, NO_USAGE, type Usage } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { jsonSchemaOf, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Effort, Fault, Provider } from '../model/types.ts';
import { type Coverage, examine, type PlacedClaim } from './evidence.ts';
import { reviewerFinding } from './findings.ts';
import type { Code } from './quotes.ts';
import { type Activity, noActivity, type ReviewerAccess, ReviewerTools } from './reviewer-tools.ts';
import { SHOWN_SCHEMAS, type Submission } from './submission.ts';
import { Trials } from './trials.ts';

const SUBMIT = 'submit_review';
const MAX_TURNS = 24;
const MAX_TURNS_WITH_BROWSER = 40;
const REVIEWERS_FOR_A_PART = 2;
const MAX_FAULTS_TOLD = 20;

export interface ReviewerSetup {
  provider: Provider;
  model: string;
  fallbackModel?: string | undefined;
  effort: Effort;
  code: Code;
  /** Null for a reviewer with the packet alone. */
  access: ReviewerAccess | null;
  prove(finding: Finding): Promise<Finding>;
}

export interface PartReview {
  /** Null where the part has no valid review; `failure` then says why. */
  submission: Submission | null;
  failure: Fault | { kind: 'invalid'; message: string } | null;
  findings: Finding[];
  activity: Activity;
  usage: Usage;
  /** Set where this model reviewed in place of the default. */
  fallbackModel?: string | undefined;
}

interface Judged extends PlacedClaim {
  finding: Finding;
}

/** Takes in a review, with one chance to correct an invalid one, and one to answer a refutation. */
class SubmissionHandler {
  accepted: { submission: Submission; judged: Judged[] } | null = null;
  /** The findings with real quotes in its invalid submissions. */
  salvaged: PlacedClaim[] = [];
  lastFault = 'it replied without submitting a review';
  private corrected = false;

  constructor(
    private readonly setup: ReviewerSetup,
    private readonly coverage: Coverage,
    private readonly trials: Trials,
  ) {}

  tool(): Tool {
    return {
      name: SUBMIT,
      description: prompt(`tools/${SUBMIT}`),
      inputSchema: jsonSchemaOf(SHOWN_SCHEMAS[this.setup.access?.app ? 'withBrowser' : 'plain']().submission),
      run: (input) => this.receive(input),
    };
  }

  onNoCall(): string | null {
    return this.mayCorrect() ? prompt('review/no-call') : null;
  }

  private mayCorrect(): boolean {
    const may = !this.corrected;
    this.corrected = true;
    return may;
  }

  private async receive(input: unknown): Promise<ToolResult> {
    const { submission, faults, claims } = await examine(this.trials.expand(input), this.setup.code, this.coverage);
    if (!submission) {
      this.salvaged = [...notRestated(this.salvaged, claims), ...claims];
      this.lastFault = faults[0] ?? this.lastFault;
      const told = faults.slice(0, MAX_FAULTS_TOLD).map((fault) => `- ${fault}`);
      return { ...refusal(prompt('review/invalid', { faults: told.join('\n') })), ends: !this.mayCorrect() };
    }
    // A reviewer may withdraw an opinion when it corrects its review, but not a proof.
    const dropped = await judgeAll(notRestated(this.salvaged, claims), this.setup);
    const judged = [...(await judgeAll(claims, this.setup)), ...dropped.filter(({ finding }) => isProven(finding))];
    this.salvaged = [];
    const earlier = this.accepted;
    this.accepted = { submission, judged: earlier ? afterRefutation(earlier.judged, judged) : judged };
    const refuted = judged.filter(({ finding }) => finding.proof === 'refuted');
    if (earlier || refuted.length === 0) return { text: '', ends: true };
    return { text: prompt('review/refuted', { refuted: refuted.map(describeRefuted).join('\n\n') }) };
  }
}

function judgeAll(claims: PlacedClaim[], { prove }: ReviewerSetup): Promise<Judged[]> {
  return Promise.all(claims.map(async (placed) => ({ ...placed, finding: await prove(reviewerFinding(placed)) })));
}

/** The earlier claims that the later ones do not make again with a repro of their own, where they had one. */
function notRestated(earlier: PlacedClaim[], later: PlacedClaim[]): PlacedClaim[] {
  const restates = (then: PlacedClaim, now: PlacedClaim): boolean =>
    then.claim.title === now.claim.title &&
    then.place.path === now.place.path &&
    (!then.claim.repro || Boolean(now.claim.repro));
  return earlier.filter((then) => !later.some((now) => restates(then, now)));
}

function describeRefuted({ finding: { title, repro } }: Judged): string {
  return fence(
    `${title}\n$ ${repro?.command ?? prompt('review/labels#browser-steps')}\n${clipOutput(repro?.after?.output ?? '', 3000, repro?.expect)}`,
  );
}

/** The second submission may restate a refuted finding, with a new repro or none, or add findings. It takes nothing else back. */
function afterRefutation(first: Judged[], second: Judged[]): Judged[] {
  const unanswered = [...first];
  const take = (matches: (then: Judged) => boolean): Judged | undefined => {
    const index = unanswered.findIndex(matches);
    return index < 0 ? undefined : unanswered.splice(index, 1)[0];
  };
  // Titles pair first, since two findings on one line share an id.
  const byTitle = second.map((now) => take((then) => then.claim.title === now.claim.title));
  const answered = second.map((now, index) => {
    const then = byTitle[index] ?? take((other) => other.finding.id === now.finding.id);
    if (!then) return now;
    const isCorrected = then.finding.proof === 'refuted' || (!isProven(then.finding) && isProven(now.finding));
    return isCorrected ? now : then;
  });
  return [...answered, ...unanswered];
}

/** Reviews one packet in a new conversation, and in one more if the first gives nothing valid. */
export async function reviewPacket(packet: Packet, coverage: Coverage, setup: ReviewerSetup): Promise<PartReview> {
  const activity = noActivity();
  let usage = NO_USAGE;
  let salvaged: PlacedClaim[] = [];
  for (let reviewer = 1; ; reviewer++) {
    const trials = new Trials();
    const handler = new SubmissionHandler(setup, coverage, trials);
    const schemas = SHOWN_SCHEMAS[setup.access?.app ? 'withBrowser' : 'plain']();
    const trying = setup.access?.repros ? [trials.tool(schemas.trial, setup.prove)] : [];
    const tools = new ReviewerTools(setup.access, activity);
    const ending = await setup.provider
      .converse({
        model: setup.model,
        fallbackModel: setup.fallbackModel,
        effort: setup.effort,
        system: packet.system,
        shared: packet.shared,
        opening: packet.part,
        tools: [...(await tools.tools()), ...trying, handler.tool()],
        closingTool: SUBMIT,
        maxTurns: setup.access?.app ? MAX_TURNS_WITH_BROWSER : MAX_TURNS,
        onNoCall: () => handler.onNoCall(),
      })
      .finally(() => tools.close());
    usage = addUsage(usage, ending.usage);
    activity.triedRepro ||= trials.count > 0;

    const { accepted } = handler;
    const { fallbackModel } = ending;
    if (accepted) {
      // What the first reviewer found stands, whatever the second says.
      const kept = notRestated(salvaged, accepted.judged);
      const judged = [
        ...accepted.judged,
        ...(ending.fault
          ? kept.map((placed) => ({ ...placed, finding: reviewerFinding(placed) }))
          : await judgeAll(kept, setup)),
      ];
      const findings = judged.map(({ finding }) => finding);
      const submission = { ...accepted.submission, findings: judged.map(({ claim }) => claim) };
      return {
        submission: ending.fault ? null : submission,
        failure: ending.fault,
        findings,
        activity,
        usage,
        fallbackModel,
      };
    }
    salvaged = [...notRestated(salvaged, handler.salvaged), ...handler.salvaged];
    if (!ending.fault && reviewer < REVIEWERS_FOR_A_PART) continue;

    const message = `Two reviewers in turn gave no valid review (the last: ${handler.lastFault.replace(/\.$/, '')}). Run it again, or choose a stronger --model.`;
    const findings = salvaged.map(reviewerFinding);
    return {
      submission: null,
      failure: ending.fault ?? { kind: 'invalid', message },
      findings: ending.fault ? findings : await Promise.all(findings.map(setup.prove)),
      activity,
      usage,
      fallbackModel,
    };
  }
}
