import { fence, prompt } from '../core/prompts.ts';
import { addUsage, type Finding, isProven, NO_USAGE, type Usage } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { clip } from '../core/text.ts';
import { jsonSchemaOf, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Effort, Fault, Provider } from '../model/types.ts';
import { type Coverage, examine, type PlacedClaim } from './evidence.ts';
import { reviewerFinding } from './findings.ts';
import type { Code } from './quotes.ts';
import { type Activity, noActivity, type ReviewerAccess, ReviewerTools } from './reviewer-tools.ts';
import { Submission, SubmissionWithoutSteps } from './submission.ts';

const SUBMIT = 'submit_review';
const MAX_TURNS = 16;
const MAX_TURNS_WITH_BROWSER = 40;
const REVIEWERS_FOR_A_PART = 2;
const MAX_FAULTS_TOLD = 20;

export interface ReviewerSetup {
  provider: Provider;
  model: string;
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
}

interface Judged extends PlacedClaim {
  finding: Finding;
}

/** Takes in a review, with one chance to correct an invalid one, and one to answer a refutation. */
class SubmissionHandler {
  accepted: { submission: Submission; judged: Judged[] } | null = null;
  /** The real findings of the last invalid submission. */
  salvaged: PlacedClaim[] = [];
  lastFault = 'it replied without submitting a review';
  private corrected = false;

  constructor(
    private readonly setup: ReviewerSetup,
    private readonly coverage: Coverage,
  ) {}

  tool(): Tool {
    return {
      name: SUBMIT,
      description: prompt(`tools/${SUBMIT}`),
      inputSchema: jsonSchemaOf(this.setup.access?.app ? Submission : SubmissionWithoutSteps),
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
    const { submission, faults, claims } = await examine(input, this.setup.code, this.coverage);
    if (!submission) {
      if (claims.length > 0) this.salvaged = claims;
      this.lastFault = faults[0] ?? this.lastFault;
      const told = faults.slice(0, MAX_FAULTS_TOLD).map((fault) => `- ${fault}`);
      return { ...refusal(prompt('review/invalid', { faults: told.join('\n') })), ends: !this.mayCorrect() };
    }
    this.salvaged = [];
    const judged = await Promise.all(
      claims.map(async (placed) => ({ ...placed, finding: await this.setup.prove(reviewerFinding(placed)) })),
    );
    const earlier = this.accepted;
    this.accepted = { submission, judged: earlier ? afterRefutation(earlier.judged, judged) : judged };
    const refuted = judged.filter(({ finding }) => finding.proof === 'refuted');
    if (earlier || refuted.length === 0) return { text: '', ends: true };
    return { text: prompt('review/refuted', { refuted: refuted.map(describeRefuted).join('\n\n') }) };
  }
}

function describeRefuted({ finding: { title, repro } }: Judged): string {
  return fence(
    `${title}\n$ ${repro?.command ?? prompt('review/labels#browser-steps')}\n${clip(repro?.after?.output ?? '', 3000)}`,
  );
}

/** The second submission may fix a refuted finding's repro, or add findings. It takes nothing else back. */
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
    const isCorrected =
      then.finding.proof === 'refuted' ? Boolean(now.claim.repro) : !isProven(then.finding) && isProven(now.finding);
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
    const handler = new SubmissionHandler(setup, coverage);
    const tools = new ReviewerTools(setup.access, activity);
    const ending = await setup.provider
      .converse({
        model: setup.model,
        effort: setup.effort,
        system: packet.system,
        shared: packet.shared,
        opening: packet.part,
        tools: [...(await tools.tools()), handler.tool()],
        closingTool: SUBMIT,
        maxTurns: setup.access?.app ? MAX_TURNS_WITH_BROWSER : MAX_TURNS,
        onNoCall: () => handler.onNoCall(),
      })
      .finally(() => tools.close());
    usage = addUsage(usage, ending.usage);

    const { accepted } = handler;
    if (accepted) {
      const findings = accepted.judged.map(({ finding }) => finding);
      const submission = { ...accepted.submission, findings: accepted.judged.map(({ claim }) => claim) };
      return { submission: ending.fault ? null : submission, failure: ending.fault, findings, activity, usage };
    }
    const known = new Set(handler.salvaged.map((placed) => reviewerFinding(placed).id));
    salvaged = [...salvaged.filter((placed) => !known.has(reviewerFinding(placed).id)), ...handler.salvaged];
    if (!ending.fault && reviewer < REVIEWERS_FOR_A_PART) continue;

    const message = `Two reviewers in turn gave no valid review (the last: ${handler.lastFault.replace(/\.$/, '')}). Run it again, or choose a stronger --model.`;
    const findings = salvaged.map(reviewerFinding);
    return {
      submission: null,
      failure: ending.fault ?? { kind: 'invalid', message },
      findings: ending.fault ? findings : await Promise.all(findings.map(setup.prove)),
      activity,
      usage,
    };
  }
}
