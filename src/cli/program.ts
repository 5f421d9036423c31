import { Command, type Option } from 'commander';
import * as z from 'zod';
import { CAP_FOR_A_REVIEW, DEFAULT_FLOOR, HALVES, REVIEW_MODES } from '../core/choices.ts';
import { VERSION } from '../core/package.ts';
import type { Handler } from './command.ts';
import { EXIT } from './exit-codes.ts';
import { addOptions, option, outputOptions, settingOptions, valueOption, wholeNumber } from './options.ts';

const EXIT_CODES = 'Exit codes: 0 pass, 1 blocked, 2 wrong usage, 3 incomplete, 4 escalated, 130 interrupted.';

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

const dryRun = (description = 'print what would be sent and its cost; needs no key'): Option =>
  option('--dry-run', description);

const reviewingOptions = (): Record<string, Option[]> => ({
  'Judging the change': settingOptions('judging'),
  Models: [...settingOptions('models'), dryRun()],
  Sandbox: settingOptions('sandbox'),
  Output: outputOptions(),
});

const generatorOptions = (): Option[] => [
  valueOption('--task-file <file>', 'read the task from a file (- is stdin)'),
  ...settingOptions('generator'),
];

const loopOptions = (): Option[] => [
  option('--fix', 'start by reviewing the change that is already there'),
  valueOption('--base <ref>', 'with --fix: the change is all since the merge base with this'),
  valueOption('--resume <id>', 'go on with a run; the argument is then guidance'),
  ...settingOptions('loop'),
];

const doctorOptions = (): Option[] =>
  settingOptions(
    'config test check-timeout no-exec app-start app-url browser model generator-model provider timeout no-model'.split(
      ' ',
    ),
    { 'no-model': 'send no request to a model' },
  );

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
    dryRun('print the cases and their cost; needs no key'),
  ],
  Sandbox: settingOptions(['sandbox', 'allow-path']),
  Output: [
    option('--format <format>', 'what to print (default: text)').choices(['text', 'json']),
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
    .configureOutput({ outputError: (text, write) => write(`${text.replace(/^error:/, 'sreview:')}`) })
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText(
      'after',
      `${examples('sreview demo', 'git diff | sreview review', 'sreview loop "Add a --json flag"')}\n\n${EXIT_CODES}`,
    );

  function command(
    usage: string,
    description: string,
    load: () => Promise<{ run: Handler }>,
    parent = program,
  ): Command {
    const created: Command = parent
      .command(usage)
      .description(description)
      .action(async () => {
        // Commander sets each `--no-x` that was not given to true, which would override a resumed run's settings.
        const given = Object.entries(created.opts()).filter(([key]) => created.getOptionValueSource(key) !== 'default');
        exitCode = await (await load()).run(created.args, Object.fromEntries(given));
      });
    return created;
  }

  addOptions(
    command('review [range]', 'review one change', () => import('./commands/review.ts')),
    {
      'Which change (default: stdin if piped, else uncommitted work, else the branch)': [
        option('--staged', 'what is staged'),
        valueOption('--base <ref>', 'the commits since the merge base with this'),
        valueOption('--diff <file>', 'a diff in a file (- is stdin)'),
        option('--allow-empty', 'let an empty diff pass'),
      ],
      ...reviewingOptions(),
      'Pull requests': [
        option('--post <host>', 'post the review to the pull request').choices(['github']),
        valueOption(
          '--pr <number>',
          "the pull request, where the job's event does not name it",
          wholeNumber(1, 2 ** 31),
        ),
      ],
    },
  ).addHelpText(
    'after',
    examples(
      'sreview review --test "npm test"',
      'sreview review --base main --requirements spec.md',
      'git diff main... | sreview review --format json',
    ),
  );

  addOptions(
    command('loop [task]', 'generate, check, review and retry', () => import('./commands/loop.ts')),
    {
      'The loop': [...generatorOptions(), ...loopOptions()],
      ...reviewingOptions(),
    },
  ).addHelpText(
    'after',
    examples(
      'sreview loop "Reject a negative quantity in addItem"',
      'sreview loop --fix',
      'sreview loop --resume ID "Keep the old signature"',
    ),
  );

  addOptions(
    command(
      'generate [task]',
      'write a change, with no review, and print its patch',
      () => import('./commands/generate.ts'),
    ),
    {
      'The change': [...generatorOptions(), option('--apply', 'apply the patch to the working tree')],
      ...reviewingOptions(),
    },
  ).addHelpText('after', examples('sreview generate "Add a --json flag" | sreview review'));

  addOptions(
    command('calibrate', 'measure the reviewer on changes with known bugs', () => import('./commands/calibrate.ts')),
    calibrationOptions(),
  ).addHelpText(
    'after',
    examples('sreview calibrate --dry-run', 'sreview calibrate --cases 6', 'sreview calibrate --compare --format json'),
  );

  command('runs', 'list the stored runs', () => import('./commands/runs.ts'))
    .addOption(option('--format <format>', 'what to print').choices(['text', 'json']))
    .option('--stats', 'pass rate, streak of approvals, refuted and dismissed findings, and cost')
    .addHelpText('after', examples('sreview runs', 'sreview runs --stats'));

  addOptions(
    command('show [id]', 'print a run (default: the newest)', () => import('./commands/show.ts'))
      .option('--packet', 'exactly what its reviewer was sent')
      .addOption(option('--patch', 'its patch').conflicts('packet'))
      .addOption(valueOption('--round <n>', 'only this round', wholeNumber(0, 10_000)))
      .addOption(valueOption('--html <file>', 'write it as one page').conflicts(['packet', 'patch'])),
    { Output: outputOptions() },
  ).addHelpText('after', examples('sreview show --packet', 'sreview show ID --html run.html'));

  command('apply <id>', "apply a run's patch to the working tree", () => import('./commands/apply.ts'))
    .addOption(valueOption('--round <n>', 'this round instead of the best', wholeNumber(1, 10_000)))
    .option('--repros', 'add the proven repros too, to keep as regression tests')
    .addOption(valueOption('--branch <name>', 'commit it to a new branch instead').conflicts('repros'))
    .addHelpText('after', examples('sreview apply ID --repros'));

  command(
    'dismiss <finding>',
    'record a false finding, so that it stops blocking',
    () => import('./commands/dismiss.ts'),
  )
    .addOption(valueOption('--reason <text>', 'why it is false').makeOptionMandatory())
    .addHelpText('after', examples('sreview dismiss 3fa9c1d20b --reason "The caller checks this"'));

  command('demo', 'watch the loop catch and fix a bug; needs no key', () => import('./commands/demo.ts'))
    .option('--live', 'ask the real models instead of replaying a recording')
    .addHelpText('after', examples('sreview demo'));

  const hook = program.command('hook').description('review each push, or the work of a coding agent');
  for (const [name, description] of [
    ['install', 'review each push from this repository'],
    ['uninstall', 'undo that'],
  ] as const) {
    command(
      name,
      description,
      async () => ({ run: (await import('./commands/hook-install.ts'))[name] }),
      hook,
    ).addOption(
      option('--agent <name>', "this agent's Stop hook instead of the pre-push hook").choices(['claude-code']),
    );
  }
  for (const [usage, description, load] of [
    [
      'pre-push [remote] [url]',
      "what git's hook runs, with the refs on stdin",
      () => import('./commands/hook-pre-push.ts'),
    ],
    ['stop', "what an agent's Stop hook runs, with its JSON on stdin", () => import('./commands/hook-stop.ts')],
  ] as const) {
    addOptions(command(usage, description, load, hook), {
      'Judging the change': settingOptions('judging'),
      Models: settingOptions('models'),
      Sandbox: settingOptions('sandbox'),
    });
  }
  hook.addHelpText('after', examples('sreview hook install', 'sreview hook install --agent claude-code'));

  command('init', 'write sreview.json, and offer the pre-push hook', () => import('./commands/init.ts'))
    .option('-y, --yes', 'ask nothing: take the detected checks, and install the hook')
    .option('--no-hook', 'leave the hook out')
    .addHelpText('after', examples('sreview init', 'sreview init --yes --no-hook'));

  addOptions(
    command('doctor', 'check the set-up, and say how to fix it', () => import('./commands/doctor.ts')),
    {
      'What to try': doctorOptions(),
      Sandbox: settingOptions('sandbox'),
      Output: [
        option('--format <format>', 'what to print').choices(['text', 'json']),
        option('--quiet', 'no progress'),
      ],
    },
  ).addHelpText(
    'after',
    `${examples('sreview doctor', 'sreview doctor --no-model')}\n\nExits 1 when something needs fixing.`,
  );

  await program.parseAsync(argv);
  return exitCode;
}
