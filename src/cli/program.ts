import { Command, type Option } from 'commander';
import { VERSION } from '../core/package.ts';
import { calibrationOptions } from './calibrate/options.ts';
import { EXIT } from './exit-codes.ts';
import {
  addOptions,
  countOption,
  generatorOptions,
  judgingOptions,
  loopOptions,
  modelOptions,
  option,
  outputOptions,
  sandboxOptions,
  textOption,
} from './options.ts';

/** A command's file exports this. It gets the arguments and the unchecked options, and gives the exit code. */
export type Handler = (args: string[], options: unknown) => Promise<number>;

const EXIT_CODES = 'Exit codes: 0 pass, 1 blocked, 2 wrong usage, 3 incomplete, 4 escalated, 130 interrupted.';

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

const reviewingOptions = (): Parameters<typeof addOptions>[1] => ({
  'Judging the change': judgingOptions(),
  Models: modelOptions(),
  Sandbox: sandboxOptions(),
  Output: outputOptions(),
});

function doctorOptions(): Option[] {
  const shared = /^(config|test|check-timeout|no-exec|app-.*|browser|(generator-)?model|provider|timeout)$/;
  return [
    ...[...judgingOptions(), ...modelOptions(), ...generatorOptions()].filter((flag) => shared.test(flag.name())),
    option('--no-model', 'send no request to a model'),
  ];
}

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
        exitCode = await (await load()).run(created.args, created.opts());
      });
    return created;
  }

  addOptions(
    command('review [range]', 'review one change', () => import('./review.ts')),
    {
      'Which change (default: stdin if piped, else uncommitted work, else the branch)': [
        option('--staged', 'what is staged'),
        textOption('--base <ref>', 'the commits since the merge base with this'),
        textOption('--diff <file>', 'a diff in a file (- is stdin)'),
        option('--allow-empty', 'let an empty diff pass'),
      ],
      ...reviewingOptions(),
      'Pull requests': [
        option('--post <host>', 'post the review to the pull request').choices(['github']),
        countOption('--pr <number>', "the pull request, where the job's event does not name it", 1, 2 ** 31),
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
    command('loop [task]', 'generate, check, review and retry', () => import('./loop.ts')),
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
    command('generate [task]', 'write a change, with no review, and print its patch', () => import('./generate.ts')),
    {
      'The change': [...generatorOptions(), option('--apply', 'apply the patch to the working tree')],
      ...reviewingOptions(),
    },
  ).addHelpText('after', examples('sreview generate "Add a --json flag" | sreview review'));

  addOptions(
    command('calibrate', 'measure the reviewer on changes with known bugs', () => import('./calibrate.ts')),
    calibrationOptions(),
  ).addHelpText(
    'after',
    examples('sreview calibrate --dry-run', 'sreview calibrate --cases 6', 'sreview calibrate --compare --format json'),
  );

  command('runs', 'list the stored runs', () => import('./runs.ts'))
    .addOption(option('--format <format>', 'what to print').choices(['text', 'json']))
    .option('--stats', 'pass rate, streak of approvals, refuted and dismissed findings, and cost')
    .addHelpText('after', examples('sreview runs', 'sreview runs --stats'));

  addOptions(
    command('show [id]', 'print a run (default: the newest)', () => import('./show.ts'))
      .option('--packet', 'exactly what its reviewer was sent')
      .addOption(option('--patch', 'its patch').conflicts('packet'))
      .addOption(countOption('--round <n>', 'only this round', 0, 10_000))
      .addOption(textOption('--html <file>', 'write it as one page').conflicts(['packet', 'patch'])),
    { Output: outputOptions() },
  ).addHelpText('after', examples('sreview show --packet', 'sreview show ID --html run.html'));

  command('apply <id>', "apply a run's patch to the working tree", () => import('./apply.ts'))
    .addOption(countOption('--round <n>', 'this round instead of the best', 1, 10_000))
    .option('--repros', 'add the proven repros too, to keep as regression tests')
    .addOption(textOption('--branch <name>', 'commit it to a new branch instead').conflicts('repros'))
    .addHelpText('after', examples('sreview apply ID --repros'));

  command('dismiss <finding>', 'record a false finding, so that it stops blocking', () => import('./dismiss.ts'))
    .addOption(textOption('--reason <text>', 'why it is false').makeOptionMandatory())
    .addHelpText('after', examples('sreview dismiss 3fa9c1d20b --reason "The caller checks this"'));

  command('demo', 'watch the loop catch and mend a bug; needs no key', () => import('./demo.ts'))
    .option('--live', 'ask the real models instead of replaying a recording')
    .addHelpText('after', examples('sreview demo'));

  const hook = program.command('hook').description('review each push, or the work of a coding agent');
  for (const [name, description] of [
    ['install', 'review each push from this repository'],
    ['uninstall', 'undo that'],
  ] as const) {
    command(name, description, async () => ({ run: (await import('./hook/setup.ts'))[name] }), hook).addOption(
      option('--agent <name>', "this agent's Stop hook instead of the pre-push hook").choices(['claude-code']),
    );
  }
  for (const [usage, description, load] of [
    ['pre-push [remote] [url]', "what git's hook runs, with the refs on stdin", () => import('./hook/pre-push.ts')],
    ['stop', "what an agent's Stop hook runs, with its JSON on stdin", () => import('./hook/stop.ts')],
  ] as const) {
    addOptions(command(usage, description, load, hook), {
      'Judging the change': judgingOptions(),
      Models: modelOptions().filter((flag) => flag.name() !== 'dry-run'),
      Sandbox: sandboxOptions(),
    });
  }
  hook.addHelpText('after', examples('sreview hook install', 'sreview hook install --agent claude-code'));

  command('init', 'write sreview.json, and offer the pre-push hook', () => import('./init.ts'))
    .option('-y, --yes', 'ask nothing: take the detected checks, and install the hook')
    .option('--no-hook', 'leave the hook out')
    .addHelpText('after', examples('sreview init', 'sreview init --yes --no-hook'));

  addOptions(
    command('doctor', 'check the set-up, and say how to mend it', () => import('./doctor.ts')),
    {
      'What to try': doctorOptions(),
      Sandbox: sandboxOptions(),
      Output: [
        option('--format <format>', 'what to print').choices(['text', 'json']),
        option('--quiet', 'no progress'),
      ],
    },
  ).addHelpText(
    'after',
    `${examples('sreview doctor', 'sreview doctor --no-model')}\n\nExits 1 when something needs mending.`,
  );

  await program.parseAsync(argv);
  return exitCode;
}
