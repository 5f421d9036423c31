import { formatUnified } from '../change/format.ts';
import type { ReviewMode } from '../core/choices.ts';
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
  const isSelfReview = way === 'self';
  const provider = async (): Promise<Provider> => asAuthor(await services.models.provider(), staged);
  const models = isSelfReview ? { ...services.models, provider } : services.models;
  return {
    ...staged,
    request: { ...request, useTools: false, isSelfReview },
    services: { ...services, models, repros: async () => null },
  };
}
