import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findCause } from '../../src/checks/commands/cause.ts';
import { makeProject } from '../support/project.ts';
import { writeFiles } from '../support/repository.ts';

test('reads what a copy lacks from the lines that real tools print', async () => {
  const project = await makeProject({
    '.gitignore': 'node_modules\ndist\nbuild\n.venv\n.env\ndata\n',
    'core/package.json': '{}',
    'src/a.js': '',
  });
  const { root, trees } = project;
  writeFiles(root, {
    '.venv/pyvenv.cfg': '',
    '.venv/bin/python': '',
    '.env': '',
    'data/users.csv': '',
    'dist/index.js': '',
  });
  mkdirSync(`${root}/node_modules/@x`, { recursive: true });
  symlinkSync('../../core', `${root}/node_modules/@x/core`);
  const context = { ...project, tree: await trees.ofCommit('HEAD'), hasBuild: false, lent: [] };
  const expected = {
    "Error: Cannot find module '../dist/index.js'": 'build',
    [`Error: Cannot find module '${root}/node_modules/@x/core/dist/index.js'`]: 'build',
    'Error: Failed to resolve entry for package "@x/core". The package may have incorrect main/module/exports': 'build',
    'sh: 1: ./build/tests: not found': 'build',
    "FileNotFoundError: [Errno 2] No such file or directory: 'data/users.csv'": 'ignored-file',
    'node: .env: not found': 'ignored-file',
    'Error: Invalid env provided.': 'ignored-file',
    "KeyError: 'DATABASE_URL'": 'ignored-file',
    'Error: connect ECONNREFUSED 127.0.0.1:5432': 'service',
    'dial tcp [::1]:6379: connect: connection refused': 'service',
    'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused': 'service',
    'E   ConnectionRefusedError: [Errno 111] Connection refused': 'service',
    'Error: getaddrinfo EAI_AGAIN example.com': 'network',
    [`${root}/.venv/bin/python: No module named ruff`]: 'not-installed',
    'Exception in thread "main" java.net.UnknownHostException: services.gradle.org': 'not-installed',
    'make: *** [Makefile:2: lint] Error 127': 'not-installed',
    "Error: Cannot find module './b.js'": null,
    "Error: Cannot find module 'src/missing.js'": null,
    "Error: Cannot find module '../dist/tool.cjs'": null,
    "Error: ENOENT: no such file or directory, open 'data/typo.csv'": null,
    'AssertionError: 1 == 1.5': null,
    "KeyError: 'name'": null,
    'FAIL src/env.test.js > reports a missing name': null,
    '✔ says ENOTFOUND when the host is unknown (1ms)': null,
  };
  const found = {};
  for (const line of Object.keys(expected))
    found[line] = (await findCause(`Running\n${line}\nDone`, context))?.kind ?? null;
  expect(found).toEqual(expected);
  const { advice } = await findCause("Error: Cannot find module './data/users'", context);
  expect(advice).toMatch(/If a command makes it, set "build".*--allow-path data\/users.csv,/);
});
