import { posix } from 'node:path';
import { prompt } from '../core/prompts.ts';
import { refusal, type ToolResult } from '../core/tool.ts';

/** A model's path as one from the root (`''` is the root), or null if it leaves the project or enters `.git`. */
export function projectPath(path: string): string | null {
  const normal = posix.normalize(path).replace(/\/$/, '');
  const segments = normal.split('/');
  if (posix.isAbsolute(path) || path.includes('\0') || segments[0] === '..') return null;
  if (segments.some((segment) => segment.toLowerCase() === '.git')) return null;
  return normal === '.' ? '' : normal;
}

export function outsideProject(path: string): ToolResult {
  return refusal(prompt('tools/replies#out-of-reach', { path }));
}
