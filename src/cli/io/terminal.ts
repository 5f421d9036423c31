import { Chalk } from 'chalk';
import yoctoSpinner from 'yocto-spinner';
import type { Progress } from '../../core/progress.ts';
import { inert, usesColour } from './streams.ts';

/** Progress on stderr: one live line on a terminal, plain lines anywhere else. */
export class Terminal implements Progress {
  private readonly chalk = new Chalk({ level: usesColour(process.stderr) ? 1 : 0 });
  private readonly spinner = yoctoSpinner({ handleSignals: false, stream: process.stderr });
  // The spinner has a colour of its own.
  private readonly live = Boolean(process.stderr.isTTY) && !process.env.CI && usesColour(process.stderr);
  private current = '';
  private ticker: NodeJS.Timeout | undefined;
  private readonly warnings = new Set<string>();

  constructor(private readonly level: { quiet?: boolean | undefined; verbose?: boolean | undefined }) {}

  step(text: string): void {
    if (this.level.quiet || text === this.current) return;
    this.current = text;
    if (!this.live) {
      this.write(inert(text));
      return;
    }
    const since = Date.now();
    const show = (): void => {
      const line = inert(text)
        .replaceAll('\n', ' ')
        .slice(0, Math.max(20, (process.stderr.columns || 80) - 12));
      this.spinner.text = `${line} ${this.chalk.dim(`${Math.floor((Date.now() - since) / 1000)}s`)}`;
    };
    clearInterval(this.ticker);
    this.ticker = setInterval(show, 1000).unref();
    show();
    if (!this.spinner.isSpinning) this.spinner.start();
  }

  note(text: string): void {
    if (!this.level.quiet) this.write(this.chalk.dim(inert(text)));
  }

  warn(text: string): void {
    // A loop's rounds, and a model's look-ups, read the same files again.
    if (this.warnings.has(text)) return;
    this.warnings.add(text);
    this.write(`${this.chalk.yellow('warning:')} ${inert(text)}`);
  }

  detail(text: string): void {
    if (this.level.verbose) this.note(text);
  }

  /** Clears the live line, before a result or a question. */
  stop(): void {
    clearInterval(this.ticker);
    this.current = '';
    if (this.spinner.isSpinning) this.spinner.stop();
  }

  get canAsk(): boolean {
    return Boolean(process.stdin.isTTY && process.stderr.isTTY);
  }

  async confirm(question: string, byDefault: boolean): Promise<boolean> {
    this.stop();
    const { createInterface } = await import('node:readline');
    const reader = createInterface({ input: process.stdin, output: process.stderr });
    reader.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
    const answer = await new Promise<string>((resolve) => {
      reader.on('close', () => resolve('no'));
      reader.question(`${question} ${byDefault ? '[Y/n]' : '[y/N]'} `, resolve);
    });
    reader.close();
    return answer.trim() === '' ? byDefault : /^y/i.test(answer.trim());
  }

  private write(line: string): void {
    const spinning = this.spinner.isSpinning;
    if (spinning) this.spinner.stop();
    // Another sreview in the same pipe may have its live line under the cursor.
    process.stderr.write(`${this.live ? '\r\x1b[K' : ''}${line}\n`);
    if (spinning) this.spinner.start();
  }
}
