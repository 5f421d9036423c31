import type { CalibrationSetup } from '../../calibrate/stage.ts';
import { discoverCriteria } from '../../rules/criteria.ts';
import { openScratch } from '../../store/scratch.ts';
import type { Reviewing } from './reviewing.ts';
import { servicesIn } from './services.ts';

/** The user's reviewer, with the criteria that govern the whole repository, ready to be tried on bundled cases. */
export async function openBench(model: string, reviewing: Reviewing): Promise<CalibrationSetup> {
  const { session, flags, configuration, services } = reviewing;
  const scratch = await openScratch(process.env);
  session.onClose(scratch.dispose);
  return {
    model,
    env: process.env,
    criteria: [...(await discoverCriteria(configuration.rules, [])), ...configuration.criteria],
    folder: scratch.folder,
    servicesIn: (project) => servicesIn(project, session, flags, services),
  };
}
