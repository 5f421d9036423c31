// Playwright's MCP server calls this for each new tab, to report its errors, dialogs and requests.
const sendEvent = require('./send-event.cjs');

const TEXT_LIMIT = 4000;
const FAVICON = /\/(favicon[^/]*|apple-touch-icon[^/]*)$/;

const pending = new Set();

function sendText(type, text) {
  sendEvent({ type, text: text.slice(0, TEXT_LIMIT) });
}

function failed(request, how) {
  if (!FAVICON.test(new URL(request.url()).pathname)) {
    sendText('failed-request', `${request.method()} ${request.url().slice(0, 500)}: ${how}`);
  }
}

function track(request, isPending) {
  if (isPending) pending.add(request);
  else pending.delete(request);
  sendEvent({ type: 'requests', pending: pending.size });
}

exports.default = ({ page }) => {
  page.on('pageerror', (error) => {
    const frame = error?.stack?.split('\n').find((line) => /^\s+at /.test(line));
    const message = error?.name ? `${error.name}: ${error.message}` : String(error?.message ?? error);
    sendText('page-error', frame ? `${message} (${frame.trim()})` : message);
  });
  page.on('crash', () => sendText('page-error', 'The page crashed.'));
  page.on('dialog', (dialog) => sendText('dialog', dialog.message()));
  page.on('console', (message) => {
    // Chromium also logs each failed request, without its URL. Those are reported below instead.
    const isOwn = message.type() === 'error' && !message.text().startsWith('Failed to load resource');
    if (isOwn) sendText('console-error', message.text());
  });
  page.on('request', (request) => track(request, true));
  page.on('response', (response) => {
    if (response.status() >= 400) failed(response.request(), `${response.status()} ${response.statusText()}`.trim());
    if (response.request().isNavigationRequest() && response.frame() === page.mainFrame()) {
      sendEvent({ type: 'page', status: response.status() });
    }
    // The request counts as done at its headers, because a streamed or unread body never finishes.
    track(response.request(), false);
  });
  page.on('requestfailed', (request) => {
    const reason = request.failure()?.errorText ?? 'failed';
    // Leaving a page cancels its requests, which is not an error.
    if (reason !== 'net::ERR_ABORTED') failed(request, reason);
    track(request, false);
  });
};
