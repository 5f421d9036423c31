// Stands in for sreview in the tests that kill it: runs one command in a copy of the current repository.
import { findRepository } from '../../src/git/repository.ts';
import { openTrees } from '../../src/git/trees.ts';
import { openSandboxWith } from '../../src/sandbox/open.ts';
import { openScratch } from '../../src/store/scratch.ts';

const [kind, command] = process.argv.slice(2);
const repository = await findRepository(process.cwd(), process.env);
const { folder } = await openScratch(process.env);
const trees = await openTrees(repository, folder);
const settings = { mode: 'auto', network: false, ports: [], env: {}, paths: [], refs: [], maxProcesses: 1024 };
const sandbox = await openSandboxWith(
  { kind, advice: null },
  { repository, trees, folder, settings, view: { change: null, withheld: [] }, signal: new AbortController().signal },
);
const copy = await sandbox.openCopy(await trees.ofWorkingTree());
await copy.run(command, { timeoutMs: 120_000 });
