import { mkdir, mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { changeBetween } from '../change/change.ts';
import type { Env } from '../core/environment.ts';
import { prompt } from '../core/prompts.ts';
import { Git } from '../git/git.ts';
import { repositoryAt } from '../git/repository.ts';
import { openTrees } from '../git/trees.ts';
import type { Project, Repository, TreeId, Trees } from '../git/types.ts';
import type { ReviewRequest, Services } from '../review/request.ts';
import type { Document } from '../rules/criteria.ts';
import type { Policy } from '../rules/load.ts';
import { type CalibrationCase, filesOf, type Stage } from './cases.ts';

/** The same for everyone, so that scores can be compared and `--fail-on never` cannot turn a catch into a miss. */
const POLICY: Policy = { failOn: 'major', requireProof: false, minScore: 0, dismissals: [] };

/** The reviewer under test, and what it takes to put a case before it. */
export interface CalibrationSetup {
  model: string;
  criteria: Document[];
  /** Private scratch space. */
  folder: string;
  env: Env;
  /** The user's provider, effort and budget, at work in a case's project. */
  servicesIn(project: Project & { folder: string }): Promise<Services>;
}

/** A case that is ready for review. Neither `request` nor `services` holds a label, the fix or the witness. */
export interface StagedCase {
  source: CalibrationCase;
  request: ReviewRequest;
  services: Services;
  /** Writes the fixed project, so it is for after the review. */
  fixedTree(): Promise<TreeId>;
}

async function newRepository(root: string, env: Env): Promise<Repository> {
  await mkdir(root);
  await new Git({ cwd: root, inherited: env }).text(['init', '--quiet', '--template=', '--object-format=sha1']);
  return repositoryAt(root, env);
}

async function treeAt(stage: Stage, source: CalibrationCase, trees: Trees): Promise<TreeId> {
  const files = [...filesOf(source, stage)].map(([path, content]) => ({ path, content }));
  return trees.withFiles(await trees.empty(), files);
}

/** Gives a case a repository of its own, at a path that says nothing about it. */
export async function stageCase(source: CalibrationCase, setup: CalibrationSetup): Promise<StagedCase> {
  const folder = await mkdtemp(join(setup.folder, 'work-'));
  const repository = await newRepository(join(folder, 'project'), setup.env);
  const trees = await openTrees(repository, folder);
  const base = await treeAt('before', source, trees);
  const head = await treeAt('after', source, trees);
  const services = await setup.servicesIn({ repository, trees, folder });
  return {
    source,
    services,
    fixedTree: () => treeAt('fixed', source, trees),
    request: {
      id: 'calibration',
      change: await changeBetween(trees, base, head, 'uncommitted work'),
      criteria: setup.criteria,
      requirements: [{ name: prompt('review/labels#request'), text: source.request }],
      checks: services.execution ? [{ name: 'test', command: source.test }] : [],
      supplied: [],
      policy: POLICY,
      model: setup.model,
      useTools: true,
      notes: [],
    },
  };
}
