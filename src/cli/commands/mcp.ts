import { serve } from '../../mcp/server.ts';
import { settingsFromOptions } from '../../rules/flags.ts';
import type { Handler } from '../command.ts';
import { EXIT } from '../exit-codes.ts';

export const run: Handler = async ([folder = process.cwd()], options) => {
  await serve(folder, settingsFromOptions(options));
  return EXIT.pass;
};
