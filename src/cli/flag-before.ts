import type { FlagBefore } from './stray-arguments.ts';

/** The flag and value that a command's arguments come straight after. */
export function findFlagBefore(args: string[], argv: string[]): FlagBefore {
  const words = argv.flatMap((word) => /^(--[a-z-]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const at = words.findLastIndex((_, start) => args.every((word, index) => words[start + index] === word));
  const [flag, value] = [words[at - 2], words[at - 1]];
  return args.length > 0 && flag?.startsWith('--') && value && !value.startsWith('-') ? { flag, value } : undefined;
}
