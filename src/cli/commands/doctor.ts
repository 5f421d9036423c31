import { Chalk } from 'chalk';
import { type Diagnosis, failureFrom } from '../../app/doctor/diagnosis.ts';
import { examineSetup } from '../../app/doctor/examine.ts';
import { count } from '../../core/text.ts';
import { type Handler, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { flagAdvice } from '../hook-advice.ts';
import { inert, print, usesColour } from '../io/streams.ts';

const NAME_WIDTH = 13;

const INDENT = ' '.repeat('warn  '.length + NAME_WIDTH);

function formatDiagnosis({ name, status, detail, fix }: Diagnosis): string {
  const chalk = new Chalk({ level: usesColour(process.stdout) ? 1 : 0 });
  const paint = { ok: chalk.green, warn: chalk.yellow, fail: chalk.red, skip: chalk.dim }[status];
  const text = inert(`${`${name} `.padEnd(NAME_WIDTH)}${detail}${fix ? `\nFix: ${fix}` : ''}`);
  return `${paint(status.padEnd(4))}  ${text.replaceAll('\n', `\n${INDENT}`)}\n`;
}

function formatTally(diagnoses: Diagnosis[]): string {
  const among = (wanted: Diagnosis['status']): number => diagnoses.filter(({ status }) => status === wanted).length;
  const tally = `${count(among('fail'), 'problem')}, ${count(among('warn'), 'warning')}, ${among('skip')} not tried.`;
  return inert(['', ...(among('fail') > 0 ? [flagAdvice()] : []), tally, ''].join('\n'));
}

export const run: Handler = async (_args, options) => {
  const asJson = options.format === 'json';
  const diagnoses: Diagnosis[] = [];
  const add = (diagnosis: Diagnosis): void => {
    diagnoses.push(diagnosis);
    if (!asJson) print(formatDiagnosis(diagnosis));
  };
  const conclude = (): number => {
    print(asJson ? `${JSON.stringify(diagnoses, null, 2)}\n` : formatTally(diagnoses));
    return diagnoses.some(({ status }) => status === 'fail') ? EXIT.blocked : EXIT.pass;
  };
  try {
    return await withTerminal(options, async (call) => {
      for await (const diagnosis of examineSetup(call)) {
        call.progress.stop();
        add(diagnosis);
      }
      return conclude();
    });
  } catch (error) {
    // The only failure outside an examination is git's: it is missing, or will not read the repository.
    add(failureFrom('git', error));
    return conclude();
  }
};
