import * as z from 'zod';
import { dismissFinding } from '../../app/dismiss.ts';
import { DISMISSALS_FILE } from '../../rules/dismissals.ts';
import { type Handler, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print } from '../io/streams.ts';

/** Codex and Cursor set these for their commands, which may have a terminal. */
const AGENT_VARIABLES = ['CODEX_THREAD_ID', 'CURSOR_AGENT'];

export const run: Handler = ([wanted = ''], options) =>
  withTerminal({}, async (call) => {
    const isPerson = process.stdin.isTTY && !AGENT_VARIABLES.some((name) => call.env[name]);
    // Claude Code sets this variable for its commands, which have no terminal.
    const by = isPerson ? 'person' : call.env.CLAUDECODE ? 'agent' : 'unknown';
    const { id, title } = await dismissFinding(call, wanted, z.string().parse(options.reason), by);
    print(`${inert(`Dismissed ${id}: ${title}`)}\nCommit ${DISMISSALS_FILE} to share it.\n`);
    return EXIT.pass;
  });
