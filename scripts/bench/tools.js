// How each reviewer is started. Every command runs in the project, with its diff on stdin if it has one.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const SREVIEW = fileURLToPath(new URL('../../bin/sreview.js', import.meta.url));
const KEY = 'dummy-key';
const MODEL = 'claude-opus-5-6';

export function sreview(url, ...args) {
  const env = { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY };
  return { name: 'sreview', command: [process.execPath, SREVIEW, ...args], env };
}

/** Bundled into `outdir`, with no cache of bytecode. */
export function sdkAlone(url, outdir) {
  const entryPoints = [fileURLToPath(new URL('floor.js', import.meta.url))];
  const output = { outdir, outExtension: { '.js': '.mjs' }, format: 'esm', platform: 'node' };
  buildSync({ entryPoints, bundle: true, splitting: true, minify: true, ...output });
  return { ...sreview(url), name: 'the SDK alone', command: [process.execPath, join(outdir, 'floor.mjs')] };
}

/** `prefix` is where npm installed them. Nothing is ever looked for on PATH. */
export function peers(url, prefix) {
  const bin = (name) => join(prefix, 'node_modules', '.bin', name);
  return [
    {
      name: 'claude -p',
      command: [bin('claude'), '-p', '--model', MODEL, 'Review this diff.'],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    },
    {
      // It takes the same uncommitted work from git itself.
      name: 'open-code-review',
      command: [bin('ocr'), 'review', '--audience', 'agent'],
      env: {
        OCR_LLM_URL: `${url}/v1/messages`,
        OCR_LLM_TOKEN: KEY,
        OCR_LLM_MODEL: MODEL,
        OCR_USE_ANTHROPIC: 'true',
        OCR_NO_UPDATE: '1',
      },
    },
  ];
}

/** A review of a project's uncommitted work. `verify` is given its report. */
export function reviewOf({ endpoint }, project, args, verify) {
  const tool = sreview(endpoint.url, 'review', '--format', 'json', ...args);
  return { ...tool, project, verify: ({ stdout }) => verify(JSON.parse(stdout)) };
}

export const byHand = (project, command) => ({ name: 'by hand', command: ['sh', '-c', command], project });
