// Playwright's MCP server calls this with each new tab. It reports what happens there, whoever is driving.
const tell = require('./tell.cjs');

const TEXT_LIMIT = 4000;
const FAVICON = /\/(favicon[^/]*|apple-touch-icon[^/]*)$/;

const pending = new Set();

function say(type, text) {
  tell({ type, text: text.slice(0, TEXT_LIMIT) });
}

function failed(request, how) {
  if (!FAVICON.test(new URL(request.url()).pathname)) {
    say('failed-request', `${request.method()} ${request.url().slice(0, 500)}: ${how}`);
  }
}

function track(request, isPending) {
  if (isPending) pending.add(request);
  else pending.delete(request);
  tell({ type: 'requests', pending: pending.size });
}

exports.default = ({ page }) => {
  page.on('pageerror', (error) => {
    const frame = error?.stack?.split('\n').find((line) => /^\s+at /.test(line));
    const message = error?.name ? `${error.name}: ${error.message}` : String(error?.message ?? error);
    say('page-error', frame ? `${message} (${frame.trim()})` : message);
  });
  page.on('crash', () => say('page-error', 'The page crashed.'));
  page.on('dialog', (dialog) => say('dialog', dialog.message()));
  page.on('console', (message) => {
    // Chromium logs each failed request too, without saying which.
    const isOwn = message.type() === 'error' && !message.text().startsWith('Failed to load resource');
    if (isOwn) say('console-error', message.text());
  });
  page.on('request', (request) => track(request, true));
  page.on('response', (response) => {
    if (response.status() >= 400) failed(response.request(), `${response.status()} ${response.statusText()}`.trim());
    if (response.request().isNavigationRequest() && response.frame() === page.mainFrame()) {
      tell({ type: 'page', status: response.status() });
    }
    // The body is not waited for: that of a stream, or one that the page does not read, never finishes.
    track(response.request(), false);
  });
  page.on('requestfailed', (request) => {
    const reason = request.failure()?.errorText ?? 'failed';
    // Leaving a page cancels its requests, which is no fault.
    if (reason !== 'net::ERR_ABORTED') failed(request, reason);
    track(request, false);
  });
};
