import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { BrowserStep } from '../core/finding.ts';
import { clip } from '../core/text.ts';
import { describePageEvent } from './events.ts';
import type { AppInstance } from './instance.ts';
import { callAccepting, describeStep, perform } from './steps.ts';

export interface Replay {
  /** `stuck`: the replay shows nothing either way, most often because a step could not be done. */
  outcome: 'appeared' | 'absent' | 'stuck';
  output: string;
}

const MAX_STEPS = 50;
/** How long a page that has gone quiet is given to show the text. */
const GRACE_MS = 1000;
/** A page that polls never goes quiet, and should not hold up every step for long. */
const STEP_SETTLE_MS = 3000;

const PageText = z.object({ path: z.string(), shown: z.string(), written: z.string() });
type PageText = z.infer<typeof PageText>;

/**
 * Runs in the page. innerText leaves out what is hidden and what fields hold, but also frames and shadow trees.
 * `written` is the text before CSS changes its case, which is how a snapshot gives it.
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

async function readPage(app: AppInstance): Promise<PageText | null> {
  const { text, isError } = await callAccepting(app, 'browser_evaluate', { function: READ_PAGE });
  const literal = isError ? undefined : /^### Result\n(".*")$/m.exec(text)?.[1];
  try {
    return literal === undefined ? null : PageText.parse(JSON.parse(JSON.parse(literal)));
  } catch {
    // The page can replace the functions that the script calls.
    return null;
  }
}

function holds(text: string, expected: string): boolean {
  const squeezed = (value: string): string => value.replace(/\s+/g, ' ').trim();
  return squeezed(text).includes(squeezed(expected));
}

function isSeen(app: AppInstance, page: PageText | null, expected: string): boolean {
  const { origin } = app.address.url;
  // The reviewer may have copied a failed request with its whole URL.
  const sightings = app.seen.sightings.flatMap(({ type, text }) =>
    type === 'failed-request' ? [text, text.replace(' /', ` ${origin}/`)] : [text],
  );
  return [page?.shown ?? '', page?.written ?? '', ...sightings].some((text) => holds(text, expected));
}

/** The page once it shows the text, or once it has had its chance to. */
async function finalPage(app: AppInstance, expected: string): Promise<PageText | null> {
  const deadline = Date.now() + GRACE_MS;
  for (;;) {
    const isLast = Date.now() > deadline;
    await app.settle(200);
    const page = await readPage(app);
    if (isLast || isSeen(app, page, expected)) return page;
    await sleep(200);
  }
}

function judge(app: AppInstance, page: PageText | null, steps: BrowserStep[], expected: string): Replay {
  const quoted = JSON.stringify(expected);
  if (isSeen(app, page, expected)) {
    const isEcho = steps.some(
      ({ action, value }) => (action === 'type' || action === 'navigate') && holds(value ?? '', expected),
    );
    return isEcho
      ? { outcome: 'stuck', output: `${quoted} is text that the steps put in themselves, so it proves nothing.` }
      : { outcome: 'appeared', output: `${quoted} appeared.` };
  }
  return page === null || !app.isRunning
    ? { outcome: 'stuck', output: 'The app or its page stopped working, so the replay proves nothing.' }
    : { outcome: 'absent', output: 'The expected text did not appear.' };
}

function account(app: AppInstance, done: string[], page: PageText | null, conclusion: string): string {
  const text = page?.shown.replace(/\s*\n\s*/g, '\n').trim();
  return [
    done.map((line, index) => `${index + 1}. ${clip(line, 400)}`).join('\n'),
    page && `The page at ${clip(page.path, 200)}:\n${clip(text || '(no text)', 1200).replace(/^/gm, '  ')}`,
    clip(app.seen.sightings.map(describePageEvent).join('\n'), 2000),
    app.seen.ending !== null && app.withLog(`The app ended with ${app.seen.ending}.`),
    conclusion,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Why a repro is not worth starting the app for, if it is not. */
export function faultOfRepro(steps: BrowserStep[], expected: string): string | null {
  if (expected.trim() === '') return 'The repro names no text to expect.';
  return steps.length > MAX_STEPS ? `A repro may have ${MAX_STEPS} steps at most.` : null;
}

/** Once the defect is mended, a wait for its own text runs out. That is the answer, and no fault of the step. */
function waitedInVain(step: BrowserStep, fault: string, expected: string): boolean {
  const text = step.action === 'wait' && (step.value || step.name);
  return Boolean(text && /Timeout \d+ms exceeded/.test(fault) && (holds(text, expected) || holds(expected, text)));
}

/** Does the steps on an app that has just been loaded, and looks for the expected text. */
export async function replay(app: AppInstance, steps: BrowserStep[], expected: string): Promise<Replay> {
  const done: string[] = [];
  for (const step of steps) {
    await app.settle(100, STEP_SETTLE_MS);
    const fault = await perform(app, step);
    done.push(describeStep(step));
    if (fault !== null && !waitedInVain(step, fault, expected)) {
      const conclusion = `Step ${done.length} could not be done: ${clip(fault, 400)}`;
      return { outcome: 'stuck', output: account(app, done, await readPage(app), conclusion) };
    }
  }
  const page = await finalPage(app, expected);
  const { outcome, output: conclusion } = judge(app, page, steps, expected);
  return { outcome, output: account(app, done, page, conclusion) };
}
