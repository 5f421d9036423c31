// The one program that a session starts in the sandbox. It starts the app and then becomes Playwright's MCP server,
// so that the app and the browser share a loopback.
const { spawn } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { connect } = require('node:net');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const sendEvent = require('./send-event.cjs');

const { start, hosts, port, server, flags, browserArgs } = JSON.parse(process.argv[2]);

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

/** The previous session's app may take a moment to release the port. */
async function waitForFreePort() {
  for (let attempt = 0; attempt < 20; attempt++) {
    if (!(await isListening())) return true;
    await sleep(100);
  }
  return false;
}

function startApp() {
  // Many dev servers exit when stdin closes, so it stays open. BROWSER=none keeps them from opening a window.
  const app = spawn(start, { shell: true, env: { BROWSER: 'none', ...process.env } });
  for (const stream of [app.stdout, app.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => sendEvent({ type: 'log', text }));
  }
  const ended = (code, signal) => sendEvent({ type: 'ended', how: signal ? `signal ${signal}` : `exit code ${code}` });
  app.on('error', (error) => sendEvent({ type: 'ended', how: error.message }));
  app.on('close', ended);
  // 'close' never fires if a leftover process holds the output open. The delay lets the rest of the log arrive.
  app.on('exit', (code, signal) => code !== 0 && setTimeout(ended, 200, code, signal));
}

function serveBrowser() {
  const output = mkdtempSync(join(tmpdir(), 'browser-'));
  process.on('exit', () => rmSync(output, { recursive: true, force: true }));
  process.chdir(output);
  // The server takes the browser's own arguments only from a config file.
  writeFileSync('config.json', JSON.stringify({ browser: { launchOptions: { args: browserArgs } } }));
  process.argv = [
    process.argv[0],
    server,
    ...flags,
    '--config=config.json',
    '--init-page',
    join(__dirname, 'watch.cjs'),
  ];
  require(server);
}

async function main() {
  const isFree = await waitForFreePort();
  if (isFree) startApp();
  else sendEvent({ type: 'port-taken' });
  serveBrowser();
  if (!isFree) return;
  while (!(await isListening())) await sleep(100);
  sendEvent({ type: 'listening' });
}

main();
