// The one program that a session starts in the sandbox. It starts the app and then becomes Playwright's MCP server,
// so that the app and the browser share a loopback.
const { spawn } = require('node:child_process');
const { mkdtempSync, rmSync } = require('node:fs');
const { connect } = require('node:net');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const tell = require('./tell.cjs');

const { start, hosts, port, server, flags } = JSON.parse(process.argv[2]);

function accepts(host) {
  return new Promise((resolve) => {
    const socket = connect({ host, port });
    socket.on('error', () => resolve(false));
    socket.on('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}

async function isListening() {
  return (await Promise.all(hosts.map(accepts))).includes(true);
}

/** The app of the session before this one may take a moment to let go. */
async function portComesFree() {
  for (let attempt = 0; attempt < 20; attempt++) {
    if (!(await isListening())) return true;
    await sleep(100);
  }
  return false;
}

function startApp() {
  // Many dev servers end with their input, so it stays open. BROWSER keeps them from opening a window.
  const app = spawn(start, { shell: true, env: { BROWSER: 'none', ...process.env } });
  for (const stream of [app.stdout, app.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => tell({ type: 'log', text }));
  }
  const ended = (code, signal) => tell({ type: 'ended', how: signal ? `signal ${signal}` : `exit code ${code}` });
  app.on('error', (error) => tell({ type: 'ended', how: error.message }));
  app.on('close', ended);
  // A process that the command left behind can hold its output open. The delay lets the last of the log through.
  app.on('exit', (code, signal) => code !== 0 && setTimeout(ended, 200, code, signal));
}

function serveBrowser() {
  const output = mkdtempSync(join(tmpdir(), 'browser-'));
  process.on('exit', () => rmSync(output, { recursive: true, force: true }));
  process.chdir(output);
  process.argv = [process.argv[0], server, ...flags, '--init-page', join(__dirname, 'watch.cjs')];
  require(server);
}

async function main() {
  const isFree = await portComesFree();
  if (isFree) startApp();
  else tell({ type: 'port-taken' });
  serveBrowser();
  if (!isFree) return;
  while (!(await isListening())) await sleep(100);
  tell({ type: 'listening' });
}

main();
