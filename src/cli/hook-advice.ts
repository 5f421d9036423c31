import type { UsageCode, UsageError } from '../core/errors.ts';
import { userConfigPath } from '../rules/load.ts';
import { CONFIG_FILE } from '../rules/settings.ts';

// Remedies are written for a person at a prompt. These lines say how to follow them through a hook.

export const CONFIG_ADVICE = {
  push: `A committed ${CONFIG_FILE} governs as it was before the push, so an edit to it counts only after it has been pushed.`,
  agent: `This hook goes by the committed ${CONFIG_FILE}, so an edit there counts only after you commit it.`,
};

const REMEDIED_BY_A_FLAG: UsageCode[] = ['browser-unusable', 'input-too-large', 'no-credentials', 'provider-unusable'];

export const flagAdvice = (): string =>
  `A hook takes a flag as a variable (--no-model is SREVIEW_NO_MODEL=1), or as a setting in ${userConfigPath(process.env)}.`;

/** An error's remedy, with how to follow it in a hook. */
export function remedyInHook({ code, remedy }: UsageError, hook: keyof typeof CONFIG_ADVICE): string[] {
  if (code === 'invalid-config') return [remedy, CONFIG_ADVICE[hook]];
  return REMEDIED_BY_A_FLAG.includes(code) ? [remedy, flagAdvice()] : [remedy];
}
