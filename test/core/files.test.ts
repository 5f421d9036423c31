import { chmodSync, lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { writeAtomically } from '../../src/core/files.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

test('a file keeps its mode, and a link is replaced and not written through', () => {
  const folder = scratchFolder();
  writeFiles(folder, { file: 'old' });
  chmodSync(`${folder}/file`, 0o640);
  symlinkSync('file', `${folder}/link`);
  writeAtomically(`${folder}/file`, 'new');
  writeAtomically(`${folder}/link`, 'other');
  expect([readFileSync(`${folder}/file`, 'utf8'), lstatSync(`${folder}/file`).mode & 0o777]).toEqual(['new', 0o640]);
  expect(lstatSync(`${folder}/link`).isFile()).toBe(true);
});

test('a write that stops short leaves the old content, and no other file', async () => {
  const [folder, program] = [scratchFolder(), `${scratchFolder()}/files.cjs`];
  writeFiles(folder, { file: 'old' });
  buildSync({ entryPoints: ['src/core/files.ts'], outfile: program, bundle: true, platform: 'node' });
  const script = `require('${program}').writeAtomically('file', 'x'.repeat(100000))`;
  const { stderr } = await execa('sh', ['-c', 'ulimit -f 8; exec "$0" -e "$1"', process.execPath, script], {
    cwd: folder,
    reject: false,
  });
  expect(stderr).toContain('EFBIG');
  expect([readdirSync(folder), readFileSync(`${folder}/file`, 'utf8')]).toEqual([['file'], 'old']);
});
