import { availableParallelism } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';

/** Each job needs a copy of its own, and most test runners use several cores. */
const MOST_JOBS_BY_DEFAULT = 8;

/** Commands that share the machine's ports, a server or a socket in a lent folder could disturb each other. */
export function jobsAtOnce(
  { jobs, network, ports, paths }: { jobs?: number | undefined; network: boolean; ports: number[]; paths: string[] },
  isConfined: boolean,
): number {
  const mayCollide = !isConfined || network || ports.length > 0 || paths.length > 0;
  return jobs ?? (mayCollide ? 1 : Math.min(availableParallelism(), MOST_JOBS_BY_DEFAULT));
}

/**
 * Bounds how many checks, repros and probes run at once. They start in the order in which they came. A job opens its
 * copy and starts its clock only when it starts, and must not wait for another job that is queued here.
 */
export class JobQueue {
  private readonly limit: LimitFunction;
  private started = 0;

  constructor(readonly width: number) {
    this.limit = pLimit(width);
  }

  run<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.limit(() => {
      this.started++;
      return job();
    });
  }

  /** For a job with a tight time limit. If it `wasTooSlow` while others ran beside it, it runs again alone. */
  async runTimed<Result>(job: () => Promise<Result>, wasTooSlow: (result: Result) => boolean): Promise<Result> {
    const { result, wasAlone } = await this.run(async () => {
      const [active, started] = [this.limit.activeCount, this.started];
      const result = await job();
      return { result, wasAlone: active === 1 && this.started === started };
    });
    return wasAlone || !wasTooSlow(result) ? result : this.runAlone(job);
  }

  /** Takes every place in the queue, and runs the job once it has the last. */
  private runAlone<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = new Promise<Result>((resolve) => {
      let taken = 0;
      for (let place = 0; place < this.width; place++) {
        void this.run(async () => {
          if (++taken === this.width) resolve(job());
          await Promise.allSettled([result]);
        });
      }
    });
    return result;
  }
}
