import * as z from 'zod';
import type { Repository } from '../../git/types.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print } from '../io/streams.ts';
import type { Handler } from '../program.ts';
import { requireProject, withSession } from '../wiring/session.ts';
import { installStopHook, uninstallStopHook } from './claude-code.ts';
import { installPrePush, uninstallPrePush } from './install.ts';

const SetupFlags = z.object({ agent: z.literal('claude-code').optional() });

type Step = (repository: Repository) => Promise<string> | string;

function handler(forPushes: Step, forAgent: Step): Handler {
  return (_, options) =>
    withSession({}, async (session) => {
      const step = SetupFlags.parse(options).agent ? forAgent : forPushes;
      print(`${inert(await step(requireProject(session).repository))}\n`);
      return EXIT.pass;
    });
}

export const install: Handler = handler(installPrePush, installStopHook);
export const uninstall: Handler = handler(uninstallPrePush, uninstallStopHook);
