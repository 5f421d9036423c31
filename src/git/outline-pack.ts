import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { ObjectStore } from './object-store.ts';
import { keepCommits } from './outline.ts';
import { PACK } from './packs.ts';
import type { Outline, OutlinePackOptions } from './types.ts';

export const IDENTITY = { name: 'sreview', email: 'sreview@example.invalid' };
export const COMMIT_MESSAGE = 'Snapshot';
const FIRST_DATE = Date.UTC(2000, 0) / 1000;

/** The result has the id of each tag's object too, by the tag's full name. */
export async function packOutline(
  store: ObjectStore,
  outline: Outline,
  { objects, withheld, trees }: OutlinePackOptions,
): Promise<Map<string, string>> {
  const git = store.git.with({ config: { 'core.fsync': 'none' } });
  const asLines = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');
  // A treeless clone has commits without their trees.
  const found = await git.text(['cat-file', '--batch-check'], asLines(outline.commits.map(({ tree }) => tree)));
  const commits = keepCommits(outline.commits, ({ tree }) => !found.includes(`${tree} missing`));

  const signature = (seconds: number): string => `${IDENTITY.name} <${IDENTITY.email}> ${FIRST_DATE + seconds} +0000`;
  const marks = new Map(commits.map(({ id }, index) => [id, `:${index + 1}`]));
  const ref = `refs/outlines/${randomUUID()}`;
  const script = commits.flatMap(({ id, tree, parents }, index) => [
    ...[`reset ${ref}`, `commit ${ref}`, `mark ${marks.get(id)}`, `committer ${signature(index)}`],
    ...[`data ${COMMIT_MESSAGE.length + 1}`, COMMIT_MESSAGE],
    ...parents.map((parent, nth) => `${nth === 0 ? 'from' : 'merge'} ${marks.get(parent)}`),
    tree === store.emptyTree ? 'deleteall' : `M 040000 ${tree} ""`,
    ...withheld.map((path) => `D "${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`),
    ...['', `get-mark ${marks.get(id)}`],
  ]);
  const written = (await git.text(['fast-import', '--quiet'], asLines(script))).split('\n');
  const ids = new Map(commits.map(({ id }, index) => [id, written[index] ?? '']));

  for (const [name, commit] of outline.refs) {
    if (!name.startsWith('refs/tags/') || !ids.has(commit)) continue;
    // `git describe` sees only annotated tags.
    const header = [`object ${ids.get(commit)}`, 'type commit', `tag ${name.slice('refs/tags/'.length)}`];
    ids.set(name, await git.text(['mktag'], asLines([...header, `tagger ${signature(0)}`, '', COMMIT_MESSAGE])));
  }
  await git.bytes([...PACK, join(objects, 'pack/pack')], asLines([...ids.values(), ...trees]));
  return ids;
}
