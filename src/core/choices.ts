export const FAIL_ON = ['critical', 'major', 'minor', 'never'] as const;
export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export const PROVIDERS = ['anthropic', 'bedrock', 'vertex', 'claude-code', 'openai', 'openai-compatible'] as const;
export const usesOpenAiSdk = (provider: (typeof PROVIDERS)[number]): boolean => provider.startsWith('openai');
export const GENERATORS = ['builtin', 'claude', 'codex', 'gemini'] as const;
export const SANDBOX_MODES = ['auto', 'none'] as const;

export const MAX_ROUNDS = 3;

export const HOSTS = ['github', 'gitlab'] as const;
export const FORMATS = ['text', 'json', 'markdown', 'sarif', 'github', 'gitlab', 'rdjson', 'html'] as const;
export type Format = (typeof FORMATS)[number];

/** From the least that a reviewer can be given to the most. The last is how sreview reviews. */
export const REVIEW_MODES = ['self', 'packet', 'tools'] as const;

export type ReviewMode = (typeof REVIEW_MODES)[number];

export const HALVES = ['tuning', 'held-out'] as const;

/** The percentage of bugs to catch, and of clean changes to pass. */
export const DEFAULT_FLOOR = 75;

/** The default cap is this much for each review, in USD. */
export const CAP_FOR_A_REVIEW = 2;

export const REQUIREMENT_SOURCES = ['commits', 'pr'] as const;
