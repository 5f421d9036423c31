import { once } from '../../core/async.ts';
import { prompt } from '../../core/prompts.ts';
import type { Attempt } from '../../core/report.ts';
import { clip } from '../../core/text.ts';
import { type ChangeGenerator, MAX_REFUSALS, reasonsToRefuse } from '../hand-over.ts';
import { type AgentContext, findAgent, runAgent } from './agent.ts';

const MESSAGE_CHARACTERS = 2000;
/** A command's message is all that it printed, which may be a long log. */
const MESSAGE_LINES = 20;
const MOST_DISPUTES = 50;
/** Models add Markdown to a line that they were asked for. */
const DISPUTE = /^[ \t>*`-]*DISPUTE[ *`<]+([\da-f]{6,})[*`>]*:[ *`]*(.*)/gm;

export function attemptFrom(message: string, isLog = false): Attempt {
  const disputes = [...message.matchAll(DISPUTE)].slice(-MOST_DISPUTES);
  const lines = message.split('\n');
  const ending = lines.length > MESSAGE_LINES && isLog ? ['…', ...lines.slice(-MESSAGE_LINES)] : lines;
  return {
    summary: clip(ending.join('\n'), MESSAGE_CHARACTERS) || 'The generator stopped without a summary.',
    disputes: disputes.map(([, finding = '', reason = '']) => ({ finding, reason: clip(reason, MESSAGE_CHARACTERS) })),
  };
}

/** The user's own agent. It runs once a round, and again if its work fails a check or a held repro. */
export function agentGenerator(context: AgentContext): ChangeGenerator {
  const { settings, masker, progress } = context;
  const agent = findAgent(context);
  const place = settings.sandbox.mode === 'none' ? 'with no sandbox and your rights' : 'in the sandbox';
  const announce = once(async () =>
    progress.warn(`${agent.name} works on a copy, ${place}. It gets the network and ${agent.login.description}.`),
  );
  return {
    async write(brief, copy, validation) {
      await announce();
      let refused = '';
      let disputes: Attempt['disputes'] = [];
      for (let refusals = 0; ; refusals++) {
        const before = await copy.patch();
        const opened = await copy.openOnline();
        progress.modelStep(`Generating with ${agent.client ? agent.name : 'your agent'}`);
        const input = `${masker.hideKnown(brief.system + brief.part + refused)}\n`;
        const { message, fault } = await runAgent(
          agent,
          opened,
          { input, seconds: settings.generatorTimeout },
          context,
        );
        const latest = attemptFrom(message, !agent.client);
        // Each run is a new conversation, which does not know what an earlier one disputed.
        const isRepeated = (id: string): boolean => latest.disputes.some(({ finding }) => finding === id);
        disputes = [...disputes.filter(({ finding }) => !isRepeated(finding)), ...latest.disputes];
        const attempt = { ...latest, disputes };
        // An agent that changed nothing would only do the same again.
        const isLast = fault || refusals === MAX_REFUSALS || (await copy.patch()).tree === before.tree;
        const failures = isLast ? null : await reasonsToRefuse(validation, attempt, progress);
        if (failures === null) return { attempt, fault };
        refused = `\n\n${await masker.mask(prompt('generate/agent#refused', { failures }))}`;
      }
    },
  };
}
