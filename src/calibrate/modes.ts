import { formatUnified } from '../change/format.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { Provider } from '../model/types.ts';
import type { StagedCase } from './stage.ts';

/** The only place where author and reviewer share a conversation. It yields a score, and never a verdict. */
function asAuthor(provider: Provider, { source, request }: StagedCase): Provider {
  const diff = fence(formatUnified(request.change.files), 'diff');
  return {
    converse: (conversation) =>
      provider.converse({
        ...conversation,
        system: conversation.system.replace(prompt('review/role'), () => prompt('calibrate/self-role')),
        history: [
          { role: 'user', text: source.request },
          { role: 'assistant', text: prompt('calibrate/self-change', { diff }) },
        ],
        shared: `${prompt('calibrate/self-ask')}\n\n${conversation.shared}`,
      }),
  };
}

/** Each way differs from the next in one thing, so that a gap between them has one cause. */
export function inMode(staged: StagedCase, way: ReviewMode): StagedCase {
  if (way === 'tools') return staged;
  const { request, services } = staged;
  return {
    ...staged,
    request: { ...request, useTools: false },
    services: {
      ...services,
      execution: services.execution && { ...services.execution, repros: async () => null },
      provider: way === 'self' ? async () => asAuthor(await services.provider(), staged) : services.provider,
    },
  };
}

/** From the least that a reviewer can be given to the most. The last is how sreview reviews. */
export const REVIEW_MODES = ['self', 'packet', 'tools'] as const;
export type ReviewMode = (typeof REVIEW_MODES)[number];

export const HALVES = ['tuning', 'held-out'] as const;

/** The percentage of bugs to catch, and of clean changes to pass. */
export const DEFAULT_FLOOR = 75;

/** The default cap is this much for each review, in USD. */
export const CAP_FOR_A_REVIEW = 2;
