import { Command, type Option } from 'commander';
import { VERSION } from '../core/package.ts';
import type { Handler } from './command.ts';
import { EXIT } from './exit-codes.ts';
import { findFlagBefore } from './flag-before.ts';
import {
  calibrateFlags,
  doctorFlags,
  generateFlags,
  loopFlags,
  prePushFlags,
  reviewFlags,
  stopFlags,
  textOrJson,
} from './flag-groups.ts';
import {
  addOptions,
  option,
  optionDescription,
  outputOptions,
  settingOptions,
  valueOption,
  wholeNumber,
} from './options.ts';

const EXIT_CODES = 'Exit codes: 0 pass, 1 blocked, 2 wrong usage, 3 incomplete, 4 escalated, 130 interrupted.';

type Loader = () => Promise<{ run: Handler }>;

function addExamples(command: Command, examples: string[], footer?: string): void {
  command.addHelpText('after', `\nExamples:\n  ${examples.join('\n  ')}${footer ? `\n\n${footer}` : ''}`);
}

const subcommandTerm = (command: Command): string =>
  `${command.name()} ${command.usage().replace(/^\[options\] ?/, '')}`.trim();

const agentOption = (): Option =>
  option('--agent <name>', "this agent's Stop hook instead of the pre-push hook").choices(['claude-code']);

/**
 * Adds what commander does not keep of the words' order: the options `flagBefore` and, where a command takes them, `paths`,
 * which are the arguments after `--`.
 */
function withWordOrder(run: Handler, argv: string[], { takesPaths = false } = {}): Handler {
  return (args, options) => {
    const after = takesPaths && argv.includes('--') ? argv.length - argv.indexOf('--') - 1 : 0;
    const own = args.slice(0, Math.max(0, args.length - after));
    const flagBefore = findFlagBefore(own, argv);
    return run(own, { ...options, flagBefore, ...(takesPaths && { paths: args.slice(own.length) }) });
  };
}

/** The commands and their flags, from which the docs' tables are also made. Each command's code is loaded only when it runs. */
export function defineProgram(argv: string[] = [], onExit: (code: number) => void = () => {}): Command {
  const program = new Command('sreview')
    .description('A code reviewer that did not write the code, and whose evidence is run before it is believed.')
    .version(VERSION)
    .exitOverride()
    .configureHelp({ subcommandTerm, optionDescription })
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'sreview:')) })
    .showHelpAfterError('Add --help to see the usage.');
  addExamples(program, ['sreview demo', 'git diff | sreview review', 'sreview loop "Add a --json flag"'], EXIT_CODES);

  function command(usage: string, description: string, load: Loader, parent = program): Command {
    const created = parent.command(usage).description(description);
    return created.action(async () => {
      // Commander sets each `--no-x` that was not given to true, which would override a resumed run's settings.
      const given = Object.entries(created.opts()).filter(([key]) => created.getOptionValueSource(key) !== 'default');
      onExit(await (await load()).run(created.args, Object.fromEntries(given)));
    });
  }

  const review = command('review [range]', 'review one change', async () => ({
    run: withWordOrder((await import('./commands/review.ts')).run, argv, { takesPaths: true }),
  }))
    .usage('[options] [range] [-- path...]')
    .summary('review one change')
    .description(
      'Review one change: A..B, A...B or a commit. With none named, it is the diff on stdin if one is piped, else your ' +
        'uncommitted work, else the branch. Paths after -- limit the review to those files.',
    )
    .allowExcessArguments();
  addOptions(review, reviewFlags());
  addExamples(review, [
    'sreview review --test "npm test"',
    'sreview review --base main --requirements spec.md',
    'sreview review --focus "Is every query escaped?" -- src/db',
    'git diff origin/main... | sreview review --format json',
  ]);

  const loop = command('loop [task]', 'generate, check, review and retry', async () => ({
    run: withWordOrder((await import('./commands/loop.ts')).run, argv),
  })).allowExcessArguments();
  addOptions(loop, loopFlags());
  addExamples(loop, [
    'sreview loop "Reject a negative quantity in addItem"',
    'sreview loop --generator claude "Add a --json flag"',
    'sreview loop --fix',
    'sreview loop --resume ID "Keep the old signature"',
  ]);

  const generate = command('generate [task]', 'write a change, with no review, and print its patch', async () => ({
    run: withWordOrder((await import('./commands/generate.ts')).run, argv),
  })).allowExcessArguments();
  addOptions(generate, generateFlags());
  addExamples(generate, ['sreview generate "Add a --json flag" | sreview review']);

  const calibrate = command(
    'calibrate',
    'measure the reviewer on changes with known bugs',
    () => import('./commands/calibrate.ts'),
  );
  addOptions(calibrate, calibrateFlags());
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
    .option('--repros', "add the fixes' repros too, to keep as tests")
    .option('-y, --yes', 'ask nothing');
  addOptions(fix, {
    groups: {
      'Trying the fixes': settingOptions(['test', 'check-timeout']),
      Sandbox: settingOptions('sandbox'),
      Output: [option('--quiet', 'no progress')],
    },
  });
  addExamples(fix, ['sreview fix', 'sreview fix 3fa9c1d20b --repros --yes']);

  const runs = command('runs', 'list the stored runs', () => import('./commands/runs.ts'))
    .addOption(textOrJson())
    .option('--stats', 'print the pass rate, streak of approvals, refuted and dismissed findings, and cost');
  addExamples(runs, ['sreview runs', 'sreview runs --stats']);

  const show = command(
    'show [id]',
    'print a run (default: the newest) or a finding',
    () => import('./commands/show.ts'),
  )
    .option('--packet', 'print exactly what the reviewer was sent')
    .addOption(option('--patch', "print the run's patch").conflicts('packet'))
    .addOption(valueOption('--round <n>', 'print only this round', wholeNumber(0, 10_000)))
    .addOption(valueOption('--html <file>', 'write the run as one page').conflicts(['packet', 'patch']));
  addOptions(show, { groups: { Output: outputOptions() } });
  addExamples(show, ['sreview show --packet', 'sreview show ID --html run.html']);

  const apply = command('apply <id>', "apply a run's patch to the working tree", () => import('./commands/apply.ts'))
    .addOption(valueOption('--round <n>', 'take this round instead of the best', wholeNumber(1, 10_000)))
    .option('--repros', 'add the proven repros too, to keep as regression tests')
    .addOption(valueOption('--branch <name>', 'commit the patch to a new branch instead').conflicts('repros'));
  addExamples(apply, ['sreview apply ID --repros']);

  const dismiss = command(
    'dismiss <finding>',
    'record a false finding, so that it stops blocking',
    () => import('./commands/dismiss.ts'),
  );
  dismiss.addOption(valueOption('--reason <text>', 'why the finding is false').makeOptionMandatory());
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
  addOptions(prePush, prePushFlags());
  addOptions(hookCommand('stop', "what an agent's Stop hook runs, with its JSON on stdin", 'stop'), stopFlags());
  addExamples(hook, ['sreview hook install', 'sreview hook install --agent claude-code']);

  const mcp = command(
    'mcp [folder]',
    'let a coding agent ask for reviews: an MCP server on stdio',
    () => import('./commands/mcp.ts'),
  );
  addOptions(mcp, stopFlags());
  addExamples(mcp, ['claude mcp add sreview -- sreview mcp', 'sreview mcp ~/shop --timeout 500']);

  const init = command('init', 'write sreview.json, and offer the pre-push hook', () => import('./commands/init.ts'))
    .option('-y, --yes', 'ask nothing: take the detected checks, and install the hook')
    .option('--no-hook', 'leave the hook out');
  addExamples(init, ['sreview init', 'sreview init --yes --no-hook']);

  const doctor = command('doctor', 'check the set-up, and say how to fix it', () => import('./commands/doctor.ts'));
  addOptions(doctor, doctorFlags());
  addExamples(doctor, ['sreview doctor', 'sreview doctor --no-model'], 'Exits 1 when something needs fixing.');

  return program;
}

export async function runProgram(argv: string[]): Promise<number> {
  let exitCode: number = EXIT.pass;
  await defineProgram(argv, (code) => {
    exitCode = code;
  }).parseAsync(argv);
  return exitCode;
}
