import * as z from 'zod';
import { applyRun } from '../../app/apply.ts';
import { type Handler, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print, printError } from '../io/streams.ts';

const ApplyFlags = z.object({ round: z.number(), repros: z.boolean(), branch: z.string() }).partial();

export const run: Handler = ([id = ''], options) =>
  withTerminal({}, async (call) => {
    const applied = await applyRun(call, id, ApplyFlags.parse(options));
    if ('failure' in applied) {
      printError(applied.failure, 'The run is kept.');
      return EXIT.incomplete;
    }
    for (const line of applied.repros) print(`${inert(line)}\n`);
    return EXIT.pass;
  });
