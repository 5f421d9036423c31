// Apart from the schemas, so that --help and --version need not load zod.
export const FAIL_ON = ['critical', 'major', 'minor', 'never'] as const;
export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export const PROVIDERS = ['anthropic', 'bedrock', 'vertex', 'claude-code'] as const;
export const SANDBOX_MODES = ['auto', 'none'] as const;

export const MAX_ROUNDS = 3;

export const FORMATS = ['text', 'json', 'markdown', 'sarif', 'github', 'gitlab', 'rdjson', 'html'] as const;
export type Format = (typeof FORMATS)[number];
