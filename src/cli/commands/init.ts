import { once } from 'node:events';
import * as z from 'zod';
import { type InitRequest, initialise } from '../../app/init/init.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print } from '../io/streams.ts';

const InitFlags = z.object({ yes: z.boolean().default(false), hook: z.boolean().default(true) });

function askerFor({ progress: terminal, signal }: TerminalCall): InitRequest['ask'] {
  if (!terminal.canAsk) return null;
  return async (question) => {
    const answer = await Promise.race([terminal.confirm(question, true), once(signal, 'abort')]);
    signal.throwIfAborted();
    return answer === true;
  };
}

export const run: Handler = (_args, options) =>
  withTerminal({}, async (call) => {
    const flags = InitFlags.parse(options);
    const say = (text: string): void => {
      call.progress.stop();
      print(`${inert(text)}\n`);
    };
    await initialise(call, { ...flags, ask: flags.yes ? null : askerFor(call), say });
    return EXIT.pass;
  });
