import * as z from 'zod';
import { requireProject } from '../../app/call.ts';
import { installStopHook, uninstallStopHook } from '../../app/hooks/claude-code.ts';
import { installPrePush, uninstallPrePush } from '../../app/hooks/pre-push.ts';
import type { Repository } from '../../git/types.ts';
import { type Handler, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print } from '../io/streams.ts';

const SetupFlags = z.object({ agent: z.literal('claude-code').optional() });

type Step = (repository: Repository) => Promise<string> | string;

function handler(forPushes: Step, forAgent: Step): Handler {
  return (_, options) =>
    withTerminal({}, async (call) => {
      const step = SetupFlags.parse(options).agent ? forAgent : forPushes;
      print(`${inert(await step(requireProject(call).repository))}\n`);
      return EXIT.pass;
    });
}

export const install: Handler = handler(installPrePush, installStopHook);
export const uninstall: Handler = handler(uninstallPrePush, uninstallStopHook);
