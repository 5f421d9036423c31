import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserStep } from '../core/finding.ts';
import { prompt } from '../core/prompts.ts';
import { withinApp } from './address.ts';
import { type AppProcess, type BrowserReply, errorOf } from './app-process.ts';

const ELEMENT_WAIT_MS = 3000;
const TEXT_WAIT_SECONDS = 10;
const MAX_DIALOGS = 10;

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
export async function callAcceptingDialogs(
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
export async function perform(app: AppProcess, step: BrowserStep): Promise<string | null> {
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
