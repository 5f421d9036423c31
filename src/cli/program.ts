import { Command, type Option } from 'commander';
import * as z from 'zod';
import { CAP_FOR_A_REVIEW, DEFAULT_FLOOR, HALVES, REVIEW_MODES } from '../core/choices.ts';
import { VERSION } from '../core/package.ts';
import type { Handler } from './command.ts';
import { EXIT } from './exit-codes.ts';
import { addOptions, option, outputOptions, settingOptions, valueOption, wholeNumber } from './options.ts';

const EXIT_CODES = 'Exit codes: 0 pass, 1 blocked, 2 wrong usage, 3 incomplete, 4 escalated, 130 interrupted.';
const DOCTOR_FLAGS =
  'config test check-timeout no-exec app-start app-url browser model generator-model provider timeout no-model';

type Loader = () => Promise<{ run: Handler }>;

function addExamples(command: Command, examples: string[], footer?: string): void {
  command.addHelpText('after', `\nExamples:\n  ${examples.join('\n  ')}${footer ? `\n\n${footer}` : ''}`);
}

const textOrJson = (about = 'what to print'): Option => option('--format <format>', about).choices(['text', 'json']);

const agentOption = (): Option =>
  option('--agent <name>', "this agent's Stop hook instead of the pre-push hook").choices(['claude-code']);

const judgingOptions = (...furtherModelOptions: Option[]): Record<string, Option[]> => ({
  'Judging the change': settingOptions('judging'),
  Models: [...settingOptions('models'), ...furtherModelOptions],
  Sandbox: settingOptions('sandbox'),
});

const reviewingOptions = (): Record<string, Option[]> => ({
  ...judgingOptions(option('--dry-run', 'print what would be sent and its cost; needs no key')),
  Output: outputOptions(),
});

const generatorOptions = (): Option[] => [
  valueOption('--task-file <file>', 'read the task from a file (- is stdin)'),
  ...settingOptions('generator'),
];

const calibrationOptions = (): Record<string, Option[]> => ({
  'What to measure': [
    valueOption('--cases <n>', 'only the first n cases', wholeNumber(1, 10_000)),
    option('--half <half>', 'only this half of the cases').choices(HALVES),
    valueOption('--case <id>', 'only this case, such as case-01', z.string(), true),
    option('--compare', 'review each case three ways: as its author, with the packet alone, and with tools'),
    valueOption('--way <way>', `only this way: ${REVIEW_MODES.join(', ')}`, z.string(), true),
    valueOption(
      '--floor <percent>',
      `of bugs to catch, and clean changes to pass (default: ${DEFAULT_FLOOR})`,
      wholeNumber(0, 100),
    ),
    ...settingOptions(['config', 'criteria']),
  ],
  Models: [
    ...settingOptions(['model', 'effort', 'provider', 'context-window', 'max-cost', 'timeout', 'concurrency'], {
      model: 'the reviewer to measure',
      'max-cost': `the most to spend in all (default: ${CAP_FOR_A_REVIEW} for each review)`,
      concurrency: 'cases reviewed at once',
    }),
    option('--dry-run', 'print the cases and their cost; needs no key'),
  ],
  Sandbox: settingOptions(['sandbox', 'allow-path']),
  Output: [
    textOrJson('what to print (default: text)'),
    valueOption('--output <file>', 'write the result to a file'),
    option('--quiet', 'no progress'),
  ],
});

/** Each command's code is loaded only when it runs. */
export async function runProgram(argv: string[]): Promise<number> {
  let exitCode: number = EXIT.pass;
  const program = new Command('sreview')
    .description('A code reviewer that did not write the code, and whose evidence is run before it is believed.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'sreview:')) })
    .showHelpAfterError('Add --help to see the usage.');
  addExamples(program, ['sreview demo', 'git diff | sreview review', 'sreview loop "Add a --json flag"'], EXIT_CODES);

  function command(usage: string, description: string, load: Loader, parent = program): Command {
    const created = parent.command(usage).description(description);
    return created.action(async () => {
      // Commander sets each `--no-x` that was not given to true, which would override a resumed run's settings.
      const given = Object.entries(created.opts()).filter(([key]) => created.getOptionValueSource(key) !== 'default');
      exitCode = await (await load()).run(created.args, Object.fromEntries(given));
    });
  }

  const review = command('review [range]', 'review one change', () => import('./commands/review.ts'));
  addOptions(review, {
    'Which change (default: stdin if piped, else uncommitted work, else the branch)': [
      option('--staged', 'what is staged'),
      valueOption('--base <ref>', 'the commits since the merge base with this'),
      valueOption('--diff <file>', 'a diff in a file (- is stdin)'),
      option('--allow-empty', 'let an empty diff pass'),
    ],
    ...reviewingOptions(),
    'Pull requests': [
      option('--post <host>', 'post the review to the pull request').choices(['github']),
      valueOption('--pr <number>', "the pull request, where the job's event does not name it", wholeNumber(1, 2 ** 31)),
    ],
  });
  addExamples(review, [
    'sreview review --test "npm test"',
    'sreview review --base main --requirements spec.md',
    'git diff origin/main... | sreview review --format json',
  ]);

  const loop = command('loop [task]', 'generate, check, review and retry', () => import('./commands/loop.ts'));
  addOptions(loop, {
    'The loop': [
      ...generatorOptions(),
      option('--fix', 'start by reviewing the change that is already there'),
      valueOption('--base <ref>', 'with --fix: the change is all since the merge base with this'),
      valueOption('--resume <id>', 'go on with a run; the argument is then guidance'),
      ...settingOptions('loop'),
    ],
    ...reviewingOptions(),
  });
  addExamples(loop, [
    'sreview loop "Reject a negative quantity in addItem"',
    'sreview loop --fix',
    'sreview loop --resume ID "Keep the old signature"',
  ]);

  const generate = command(
    'generate [task]',
    'write a change, with no review, and print its patch',
    () => import('./commands/generate.ts'),
  );
  addOptions(generate, {
    'The change': [...generatorOptions(), option('--apply', 'apply the patch to the working tree')],
    ...reviewingOptions(),
  });
  addExamples(generate, ['sreview generate "Add a --json flag" | sreview review']);

  const calibrate = command(
    'calibrate',
    'measure the reviewer on changes with known bugs',
    () => import('./commands/calibrate.ts'),
  );
  addOptions(calibrate, calibrationOptions());
  addExamples(calibrate, [
    'sreview calibrate --dry-run',
    'sreview calibrate --cases 6',
    'sreview calibrate --compare --format json',
  ]);

  const fix = command(
    'fix [finding...]',
    "apply the latest review's verified fixes; needs no key",
    () => import('./commands/fix.ts'),
  )
    .option('--repros', 'add their repros too, to keep as tests')
    .option('-y, --yes', 'ask nothing');
  addOptions(fix, {
    'Trying the fixes': settingOptions(['test', 'check-timeout']),
    Sandbox: settingOptions('sandbox'),
    Output: [option('--quiet', 'no progress')],
  });
  addExamples(fix, ['sreview fix', 'sreview fix 3fa9c1d20b --repros --yes']);

  const runs = command('runs', 'list the stored runs', () => import('./commands/runs.ts'))
    .addOption(textOrJson())
    .option('--stats', 'pass rate, streak of approvals, refuted and dismissed findings, and cost');
  addExamples(runs, ['sreview runs', 'sreview runs --stats']);

  const show = command(
    'show [id]',
    'print a run (default: the newest), or one finding in full',
    () => import('./commands/show.ts'),
  )
    .option('--packet', 'exactly what its reviewer was sent')
    .addOption(option('--patch', 'its patch').conflicts('packet'))
    .addOption(valueOption('--round <n>', 'only this round', wholeNumber(0, 10_000)))
    .addOption(valueOption('--html <file>', 'write it as one page').conflicts(['packet', 'patch']));
  addOptions(show, { Output: outputOptions() });
  addExamples(show, ['sreview show --packet', 'sreview show ID --html run.html']);

  const apply = command('apply <id>', "apply a run's patch to the working tree", () => import('./commands/apply.ts'))
    .addOption(valueOption('--round <n>', 'this round instead of the best', wholeNumber(1, 10_000)))
    .option('--repros', 'add the proven repros too, to keep as regression tests')
    .addOption(valueOption('--branch <name>', 'commit it to a new branch instead').conflicts('repros'));
  addExamples(apply, ['sreview apply ID --repros']);

  const dismiss = command(
    'dismiss <finding>',
    'record a false finding, so that it stops blocking',
    () => import('./commands/dismiss.ts'),
  );
  dismiss.addOption(valueOption('--reason <text>', 'why it is false').makeOptionMandatory());
  addExamples(dismiss, ['sreview dismiss 3fa9c1d20b --reason "The caller checks this"']);

  const demo = command('demo', 'watch the loop catch and fix a bug; needs no key', () => import('./commands/demo.ts'));
  demo.option('--live', 'ask the real models instead of replaying a recording');
  addExamples(demo, ['sreview demo']);

  const hook = program.command('hook').description('review each push, or the work of a coding agent');
  const hookCommand = (
    usage: string,
    description: string,
    name: 'install' | 'uninstall' | 'prePush' | 'stop',
  ): Command => command(usage, description, async () => ({ run: (await import('./commands/hook.ts'))[name] }), hook);
  hookCommand('install', 'review each push from this repository', 'install').addOption(agentOption());
  hookCommand('uninstall', 'undo that', 'uninstall').addOption(agentOption());
  const prePush = hookCommand('pre-push [remote] [url]', "what git's hook runs, with the refs on stdin", 'prePush');
  addOptions(prePush, judgingOptions());
  addOptions(hookCommand('stop', "what an agent's Stop hook runs, with its JSON on stdin", 'stop'), judgingOptions());
  addExamples(hook, ['sreview hook install', 'sreview hook install --agent claude-code']);

  const init = command('init', 'write sreview.json, and offer the pre-push hook', () => import('./commands/init.ts'))
    .option('-y, --yes', 'ask nothing: take the detected checks, and install the hook')
    .option('--no-hook', 'leave the hook out');
  addExamples(init, ['sreview init', 'sreview init --yes --no-hook']);

  const doctor = command('doctor', 'check the set-up, and say how to fix it', () => import('./commands/doctor.ts'));
  addOptions(doctor, {
    'What to try': settingOptions(DOCTOR_FLAGS.split(' '), { 'no-model': 'send no request to a model' }),
    Sandbox: settingOptions('sandbox'),
    Output: [textOrJson(), option('--quiet', 'no progress')],
  });
  addExamples(doctor, ['sreview doctor', 'sreview doctor --no-model'], 'Exits 1 when something needs fixing.');

  await program.parseAsync(argv);
  return exitCode;
}
