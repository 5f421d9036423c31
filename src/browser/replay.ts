import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { orElse } from '../core/errors.ts';
import { type BrowserStep, describeStep } from '../core/finding.ts';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { withinApp } from './address.ts';
import { type AppProcess, type BrowserReply, errorOf } from './app-process.ts';
import { describePageEvent } from './events.ts';

export interface Replay {
  /** `stuck`: the replay is inconclusive, most often because a step could not be done. */
  outcome: 'appeared' | 'absent' | 'stuck';
  output: string;
}

const MAX_STEPS = 50;
const ELEMENT_WAIT_MS = 3000;
const TEXT_WAIT_SECONDS = 10;
const MAX_DIALOGS = 10;
/** How long to wait for the expected text after the last step. */
const GRACE_MS = 1000;
/** The longest wait for requests before a step, since a page that polls always has some. */
const STEP_SETTLE_MS = 3000;

const PageText = z.object({ path: z.string(), shown: z.string(), written: z.string() });
type PageText = z.infer<typeof PageText>;

/**
 * Runs in the page. innerText omits hidden text and field values, as wanted, but also frames and shadow trees, which
 * are added. `written` is the text without CSS text-transform, as it appears in a snapshot.
 */
const READ_PAGE = `() => {
  const isShown = (element) => element.checkVisibility() || getComputedStyle(element).display === 'contents';
  const textOf = (root) => [
    ...(root.body ? [root.body] : [...root.children].filter(isShown)).map((element) => element.innerText),
    ...[...root.querySelectorAll('*')]
      .filter((element) => (element.shadowRoot ?? element.contentDocument) && isShown(element))
      .map((element) => textOf(element.shadowRoot ?? element.contentDocument)),
  ].join('\\n').slice(0, 1000000);
  const shown = textOf(document);
  const plain = new CSSStyleSheet();
  plain.replaceSync('* { text-transform: none !important }');
  document.adoptedStyleSheets.push(plain);
  const written = textOf(document);
  document.adoptedStyleSheets.pop();
  return JSON.stringify({ path: location.href.replace(location.origin, ''), shown, written });
}`;

async function readPage(app: AppProcess): Promise<PageText | null> {
  const { text, isError } = await callAcceptingDialogs(app, 'browser_evaluate', { function: READ_PAGE });
  const literal = isError ? undefined : /^### Result\n(".*")$/m.exec(text)?.[1];
  // The page can replace the functions that the script calls.
  return orElse(() => (literal === undefined ? null : PageText.parse(JSON.parse(JSON.parse(literal)))), null);
}

function contains(text: string, expected: string): boolean {
  const squeezed = (value: string): string => value.replace(/\s+/g, ' ').trim();
  return squeezed(text).includes(squeezed(expected));
}

function isSeen(app: AppProcess, page: PageText | null, expected: string): boolean {
  const { origin } = app.address.url;
  // The reviewer may have copied a failed request with its whole URL.
  const pageEvents = app.observed.pageEvents.flatMap(({ type, text }) =>
    type === 'failed-request' ? [text, text.replace(' /', ` ${origin}/`)] : [text],
  );
  return [page?.shown ?? '', page?.written ?? '', ...pageEvents].some((text) => contains(text, expected));
}

/** Polls the page until the expected text appears or the grace period ends. */
async function finalPage(app: AppProcess, expected: string): Promise<PageText | null> {
  const deadline = Date.now() + GRACE_MS;
  for (;;) {
    const isLast = Date.now() > deadline;
    await app.settle(200);
    const page = await readPage(app);
    if (isLast || isSeen(app, page, expected)) return page;
    await sleep(200);
  }
}

function conclude(app: AppProcess, page: PageText | null, steps: BrowserStep[], expected: string): Replay {
  const quoted = JSON.stringify(expected);
  if (isSeen(app, page, expected)) {
    const isEcho = steps.some(
      ({ action, value }) => (action === 'type' || action === 'navigate') && contains(value ?? '', expected),
    );
    return isEcho
      ? { outcome: 'stuck', output: prompt('browser/replay#echoed', { quoted }) }
      : { outcome: 'appeared', output: prompt('browser/replay#appeared', { quoted }) };
  }
  return page === null || !app.isRunning
    ? { outcome: 'stuck', output: prompt('browser/replay#stopped') }
    : { outcome: 'absent', output: prompt('browser/replay#absent') };
}

function describeReplay(app: AppProcess, done: string[], page: PageText | null, conclusion: string): string {
  const text = page?.shown.replace(/\s*\n\s*/g, '\n').trim() || prompt('browser/replay#no-text');
  return [
    done.map((line, index) => `${index + 1}. ${clip(line, 400)}`).join('\n'),
    page && prompt('browser/replay#page', { path: clip(page.path, 200), text: clip(text, 1200).replace(/^/gm, '  ') }),
    clip(app.observed.pageEvents.map(describePageEvent).join('\n'), 2000),
    app.observed.ending !== null && app.withLog(prompt('browser/replay#app-ended', { ending: app.observed.ending })),
    conclusion,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Why a repro is invalid, or null. It is checked before the app is started. */
export function validateRepro(steps: BrowserStep[], expected: string): string | null {
  if (expected.trim() === '') return prompt('browser/replay#no-expect');
  return steps.length > MAX_STEPS ? prompt('browser/replay#too-many-steps', { limit: MAX_STEPS }) : null;
}

/** Once the defect is fixed, a wait for its text times out. That means the text is absent, not that the step failed. */
function isWaitForAbsentText(step: BrowserStep, fault: string, expected: string): boolean {
  const text = step.action === 'wait' && (step.value || step.name);
  return Boolean(
    text && /Timeout \d+ms exceeded/.test(fault) && (contains(text, expected) || contains(expected, text)),
  );
}

/** Does the steps on an app that has just been loaded, and looks for the expected text. */
export async function replay(app: AppProcess, steps: BrowserStep[], expected: string): Promise<Replay> {
  const done: string[] = [];
  for (const step of steps) {
    await app.settle(100, STEP_SETTLE_MS);
    const fault = await perform(app, step);
    done.push(describeStep(step));
    if (fault !== null && !isWaitForAbsentText(step, fault, expected)) {
      const conclusion = prompt('browser/replay#step-failed', { number: done.length, reason: clip(fault, 400) });
      return { outcome: 'stuck', output: describeReplay(app, done, await readPage(app), conclusion) };
    }
  }
  const page = await finalPage(app, expected);
  const { outcome, output: conclusion } = conclude(app, page, steps, expected);
  return { outcome, output: describeReplay(app, done, page, conclusion) };
}

/** Selectors to try in order: the first element with exactly that name, then the only one whose name contains it. */
function selectorsFor({ role, name }: BrowserStep): string[] {
  const quoted = `"${(name ?? '').replace(/\s+/g, ' ').replace(/["\\]/g, '\\$&')}"`;
  // A snapshot calls an element without a role "generic", and shows its text.
  if (!role || role === 'generic') return name ? [`internal:text=${quoted}s >> visible=true >> nth=0`] : [];
  if (!/^[a-z]+$/i.test(role)) return [];
  const anyOfRole = `internal:role=${role.toLowerCase()}`;
  return name ? [`${anyOfRole}[name=${quoted}s] >> nth=0`, `${anyOfRole}[name=${quoted}i]`] : [anyOfRole];
}

/** Calls a tool, and accepts any dialog that the page opens, so that the replay can continue. */
async function callAcceptingDialogs(
  app: AppProcess,
  tool: string,
  input: Record<string, unknown>,
): Promise<BrowserReply> {
  const hasDialog = ({ text }: BrowserReply): boolean => /can be handled by browser_handle_dialog$/m.test(text);
  const reply = await app.call(tool, input);
  let latest = reply;
  for (let dialogs = 0; hasDialog(latest) && dialogs < MAX_DIALOGS; dialogs++) {
    latest = await app.call('browser_handle_dialog', { accept: true });
  }
  // A dialog that was open already kept the tool from running.
  return reply.isError && hasDialog(reply) ? app.call(tool, input) : reply;
}

async function act(app: AppProcess, tool: string, input: Record<string, unknown>): Promise<string | null> {
  const reply = await callAcceptingDialogs(app, tool, input);
  return reply.isError ? errorOf(reply) : null;
}

async function actOnElement(
  app: AppProcess,
  step: BrowserStep,
  tool: string,
  input: Record<string, unknown> = {},
): Promise<string | null> {
  const selectors = selectorsFor(step);
  if (selectors.length === 0) return prompt('browser/replay#needs-element');
  const deadline = Date.now() + ELEMENT_WAIT_MS;
  for (;;) {
    for (const target of selectors) {
      const fault = await act(app, tool, { ...input, target });
      if (fault?.includes('strict mode violation')) return prompt('browser/replay#ambiguous-element');
      if (!fault?.includes('does not match any elements')) return fault;
    }
    if (Date.now() > deadline) return prompt('browser/replay#no-element');
    await sleep(200);
  }
}

async function press(app: AppProcess, step: BrowserStep, key: string): Promise<string | null> {
  const focus = { function: '(element) => element.focus()' };
  const fault = step.role || step.name ? await actOnElement(app, step, 'browser_evaluate', focus) : null;
  return fault ?? act(app, 'browser_press_key', { key });
}

/** Does one step. Returns the reason if it cannot be done. */
async function perform(app: AppProcess, step: BrowserStep): Promise<string | null> {
  const { action, value } = step;
  if (action === 'click') return actOnElement(app, step, 'browser_click');
  if (action === 'wait') {
    const text = value || step.name;
    return act(app, 'browser_wait_for', text ? { text, time: TEXT_WAIT_SECONDS } : { time: 1 });
  }
  if (value === null || value === undefined) return prompt('browser/replay#needs-value');
  if (action === 'type') return actOnElement(app, step, 'browser_type', { text: value });
  if (action === 'select') return actOnElement(app, step, 'browser_select_option', { values: [value] });
  if (action === 'press') return press(app, step, value);
  const url = withinApp(app.address, value);
  if (url === null) return prompt('browser/replay#outside-app', { origin: app.address.url.origin });
  return act(app, 'browser_navigate', { url });
}
