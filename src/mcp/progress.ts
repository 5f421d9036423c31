import { type Progress, progressTo } from '../core/progress.ts';
import { clip } from '../core/text.ts';
import { oneLine } from '../report/inert.ts';

/** Some clients give up on a call that has been silent for a minute, and a model can think for longer. */
const HEARTBEAT_MS = 10_000;
const MAX_MESSAGE = 300;

export interface CallProgress {
  progress: Progress;
  /** An agent is not shown progress, so these go in its result. */
  warnings: string[];
  stop(): void;
}

/** Progress as numbered messages, the last of which is repeated while nothing else happens. */
export function progressFor(notify: (progress: number, message: string) => void): CallProgress {
  const warnings: string[] = [];
  let sent = 0;
  let last = 'Starting';
  let isOver = false;
  const send = (): void => notify(++sent, last);
  const heartbeat = setInterval(send, HEARTBEAT_MS);
  return {
    warnings,
    progress: progressTo((kind, text) => {
      if (isOver || kind === 'detail' || kind === 'cost') return;
      if (kind === 'warn') warnings.push(text);
      last = oneLine(clip(text, MAX_MESSAGE));
      send();
    }),
    stop(): void {
      isOver = true;
      clearInterval(heartbeat);
    },
  };
}
