import { Chalk } from 'chalk';
import yoctoSpinner from 'yocto-spinner';
import type { Progress } from '../../core/progress.ts';
import { fitted } from '../../report/text/layout.ts';
import { describeDuration } from '../../report/wording.ts';
import { inert, usesColour } from './streams.ts';

/** Where there is no live display, a long step says this often that it is still going. */
const HEARTBEAT_MS = 30_000;

/** Progress on stderr: a live display on a terminal, plain lines anywhere else. */
export class Terminal implements Progress {
  private readonly chalk = new Chalk({ level: usesColour(process.stderr) ? 1 : 0 });
  private readonly spinner = yoctoSpinner({ handleSignals: false, stream: process.stderr });
  private readonly live = Boolean(process.stderr.isTTY) && !process.env.CI && process.env.TERM !== 'dumb';
  private readonly startedAt = Date.now();
  private current = '';
  private ofModel = '';
  private doing = '';
  private spent = '';
  private ticker: NodeJS.Timeout | undefined;
  private readonly warnings = new Set<string>();

  constructor(private readonly level: { quiet?: boolean | undefined; verbose?: boolean | undefined }) {}

  step(text: string): void {
    if (this.level.quiet || text === this.current) return;
    this.current = text;
    this.doing = '';
    clearInterval(this.ticker);
    this.ticker = setInterval(() => (this.live ? this.draw() : this.beat()), this.live ? 1000 : HEARTBEAT_MS).unref();
    if (!this.live) this.write(inert(text));
    this.draw();
  }

  modelStep(text: string): void {
    this.ofModel = text;
    this.step(text);
  }

  activity(text: string): void {
    if (!this.current) return;
    this.current = this.ofModel || this.current;
    this.doing = text;
    this.draw();
  }

  cost(text: string): void {
    this.spent = text;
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

  /** The time and cost of the whole run so far. */
  private meter(): string {
    const time = describeDuration(Date.now() - this.startedAt).replace(/\.\d/, '');
    return [time, this.spent].filter(Boolean).join(' · ');
  }

  private draw(): void {
    if (!this.live) return;
    const meter = this.meter();
    // The spinner takes two columns, and a line that fills the last would wrap.
    const room = Math.max(20, (process.stderr.columns || 80) - 3);
    const line = (text: string, columns: number): string => fitted(inert(text).replace(/\s+/g, ' '), columns);
    const doing = this.doing && `\n  ${this.chalk.dim(line(this.doing, room))}`;
    this.spinner.text = `${line(this.current, room - meter.length - 2)}  ${this.chalk.dim(meter)}${doing}`;
    if (!this.spinner.isSpinning) this.spinner.start();
  }

  private beat(): void {
    this.write(inert(`${[this.current, this.doing].filter(Boolean).join(': ')} (${this.meter()})`));
  }

  private write(line: string): void {
    const spinning = this.spinner.isSpinning;
    if (spinning) this.spinner.stop();
    // Another sreview in the same pipe may have its live line under the cursor.
    process.stderr.write(`${this.live ? '\r\x1b[K' : ''}${line}\n`);
    if (spinning) this.spinner.start();
  }
}
