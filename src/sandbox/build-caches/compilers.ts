import { cargo } from './cargo.ts';
import { go } from './go.ts';
import type { Compiler } from './types.ts';

/** The toolchains whose compiled code is kept. */
export const COMPILERS: Compiler[] = [go, cargo];
