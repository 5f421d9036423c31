import type { Services } from '../review/types.ts';
import { createMasker } from '../secrets/masker.ts';
import { type Diagnosis, failureFrom, formatDiagnosis, formatTally, skip } from './doctor/diagnosis.ts';
import { examineConfig, examineGit, examineHook, examineProject, examineSandbox } from './doctor/examine.ts';
import { examineModels } from './doctor/model.ts';
import { EXIT } from './exit-codes.ts';
import { print } from './io/streams.ts';
import type { Handler } from './program.ts';
import { type Configuration, configure } from './wiring/configure.ts';
import { Flags } from './wiring/flags.ts';
import { openServices } from './wiring/services.ts';
import { type Session, withSession } from './wiring/session.ts';

/** Prints each diagnosis as it comes, with secrets masked. */
class Chart {
  readonly diagnoses: Diagnosis[] = [];
  masker = createMasker([]);

  constructor(private readonly asJson: boolean) {}

  async add({ name, status, detail, fix }: Diagnosis): Promise<void> {
    const masked = { name, status, detail: await this.masker.mask(detail), fix: fix && (await this.masker.mask(fix)) };
    this.diagnoses.push(masked);
    if (!this.asJson) print(formatDiagnosis(masked));
  }

  close(): number {
    print(this.asJson ? `${JSON.stringify(this.diagnoses, null, 2)}\n` : formatTally(this.diagnoses));
    return this.diagnoses.some(({ status }) => status === 'fail') ? EXIT.blocked : EXIT.pass;
  }
}

async function* examine(session: Session, flags: Flags, chart: Chart): AsyncGenerator<Diagnosis> {
  yield await examineGit(session);
  let opened: { configuration: Configuration; services: Services } | null = null;
  try {
    const configuration = await configure(session, flags, { change: null, caller: 'person' });
    const services = await openServices(session, flags, { ...configuration.settings, app: {} });
    chart.masker = services.masker;
    opened = { configuration, services };
    yield await examineConfig(session, flags, configuration);
  } catch (error) {
    yield failureFrom('config', error);
  }
  yield await examineSandbox(opened?.configuration.settings.sandbox.mode ?? flags.sandbox);
  if (session.project) yield await examineHook(session.project);
  if (!opened) {
    // The config says where requests go, so none is sent on a guess.
    yield* ['credentials', 'model', 'checks'].map((name) => skip(name, 'Needs a valid config'));
    return;
  }
  yield* examineModels(opened.services, flags.model !== false);
  yield* examineProject(session, flags, opened.configuration.settings, opened.services);
}

export const run: Handler = async (_args, options) => {
  const flags = Flags.parse(options);
  const chart = new Chart(flags.format === 'json');
  try {
    return await withSession(flags, async (session) => {
      for await (const diagnosis of examine(session, flags, chart)) {
        session.terminal.stop();
        await chart.add(diagnosis);
      }
      return chart.close();
    });
  } catch (error) {
    // What refuses outside any one examination is git: it is missing, or will not read the repository.
    await chart.add(failureFrom('git', error));
    return chart.close();
  }
};
