import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { locateBrowser, startApp } from '../../src/browser/app.ts';
import { findRepository } from '../../src/git/repository.ts';
import { openTrees } from '../../src/git/trees.ts';
import { openSandbox } from '../../src/sandbox/open.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';

export async function listenAnywhere() {
  const server = createServer((socket) => socket.destroy());
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  return { port: server.address().port, close: () => new Promise((resolve) => server.close(resolve)) };
}

function environmentOf(id) {
  try {
    return readFileSync(`/proc/${id}/environ`, 'utf8');
  } catch {
    return '';
  }
}

/** A project with a real sandbox. Its app listens on $PORT, which was free a moment ago. */
export async function openProject(files, { mode = 'auto', port, kind, hasLoopback = true } = {}) {
  if (port === undefined) {
    const spare = await listenAnywhere();
    await spare.close();
    port = spare.port;
  }
  const project = makeRepository(files);
  const repository = await findRepository(project.root, process.env);
  const trees = await openTrees(repository, scratchFolder());
  const interruption = new AbortController();
  const { signal } = interruption;
  const mark = randomUUID();
  const settings = {
    mode,
    network: false,
    ports: [],
    env: { PORT: String(port), MARK: mark },
    paths: [],
    refs: [],
    maxProcesses: 1024,
  };
  const sandbox = await openSandbox({
    repository,
    trees,
    folder: scratchFolder(),
    settings,
    view: { change: null, withheld: [] },
    signal,
  });
  onTestFinished(() => sandbox.dispose());
  const url = `http://127.0.0.1:${port}`;

  const start = async (app = {}, browser = null) =>
    startApp({
      sandbox: kind ? { ...sandbox, kind } : sandbox,
      hasLoopback,
      tree: await trees.ofWorkingTree(),
      app: { start: 'node server.js', url, timeoutMs: 60_000, ...app },
      install: await locateBrowser(browser, process.env),
      signal,
    });
  const open = async (app) => {
    const started = await start(app);
    if ('failure' in started) throw new Error(started.failure);
    return started.session;
  };
  const processes = () => readdirSync('/proc').filter((id) => /^\d+$/.test(id) && environmentOf(id).includes(mark));
  return { write: project.write, url, start, open, processes, interruption };
}

/** An app that serves one page, and 404 for the rest. */
export function onePage(body) {
  return {
    'page.html': `<!doctype html><meta charset="utf-8">${body}`,
    'server.js': `require('node:http').createServer((request, response) => {
      if (request.url === '/quit') { console.error('out of luck'); process.exit(7); }
      response.writeHead(request.url === '/' ? 200 : 404, { 'content-type': 'text/html' });
      response.end(request.url === '/' ? require('node:fs').readFileSync('page.html') : 'Nothing here');
    }).listen(process.env.PORT, '127.0.0.1');`,
  };
}
