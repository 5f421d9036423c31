import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserStep } from '../core/finding.ts';
import { withinApp } from './address.ts';
import { type AppInstance, type BrowserReply, errorOf } from './instance.ts';

const ELEMENT_WAIT_MS = 3000;
const TEXT_WAIT_SECONDS = 10;
const MAX_DIALOGS = 10;

export function describeStep({ action, role, name, value }: BrowserStep): string {
  const element = [role, name && JSON.stringify(name)].filter(Boolean).join(' ');
  const what = value === null || value === undefined ? '' : JSON.stringify(value);
  return [action, what, what && element && 'in', element].filter(Boolean).join(' ');
}

/** Selectors to try in order: the first element of exactly that name, then the only one whose name holds it. */
function selectorsFor({ role, name }: BrowserStep): string[] {
  const quoted = `"${(name ?? '').replace(/\s+/g, ' ').replace(/["\\]/g, '\\$&')}"`;
  // A snapshot calls an element without a role "generic", and shows its text.
  if (!role || role === 'generic') return name ? [`internal:text=${quoted}s >> visible=true >> nth=0`] : [];
  if (!/^[a-z]+$/i.test(role)) return [];
  const anyOfRole = `internal:role=${role.toLowerCase()}`;
  return name ? [`${anyOfRole}[name=${quoted}s] >> nth=0`, `${anyOfRole}[name=${quoted}i]`] : [anyOfRole];
}

/** Calls a tool, and accepts any dialog that the page opens, as a user who means to go on would. */
export async function callAccepting(
  app: AppInstance,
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

async function act(app: AppInstance, tool: string, input: Record<string, unknown>): Promise<string | null> {
  const reply = await callAccepting(app, tool, input);
  return reply.isError ? errorOf(reply) : null;
}

async function actOnElement(
  app: AppInstance,
  step: BrowserStep,
  tool: string,
  input: Record<string, unknown> = {},
): Promise<string | null> {
  const selectors = selectorsFor(step);
  if (selectors.length === 0) return 'it needs a role, such as "button", and a name';
  const deadline = Date.now() + ELEMENT_WAIT_MS;
  for (;;) {
    for (const target of selectors) {
      const fault = await act(app, tool, { ...input, target });
      if (fault?.includes('strict mode violation')) return 'several elements fit, and none exactly';
      if (!fault?.includes('does not match any elements')) return fault;
    }
    if (Date.now() > deadline) return 'the page has no such element';
    await sleep(200);
  }
}

async function press(app: AppInstance, step: BrowserStep, key: string): Promise<string | null> {
  const focus = { function: '(element) => element.focus()' };
  const fault = step.role || step.name ? await actOnElement(app, step, 'browser_evaluate', focus) : null;
  return fault ?? act(app, 'browser_press_key', { key });
}

/** Does one step. Gives the reason where it cannot be done. */
export async function perform(app: AppInstance, step: BrowserStep): Promise<string | null> {
  const { action, value } = step;
  if (action === 'click') return actOnElement(app, step, 'browser_click');
  if (action === 'wait') {
    const text = value || step.name;
    return act(app, 'browser_wait_for', text ? { text, time: TEXT_WAIT_SECONDS } : { time: 1 });
  }
  if (value === null || value === undefined) return 'it needs a value';
  if (action === 'type') return actOnElement(app, step, 'browser_type', { text: value });
  if (action === 'select') return actOnElement(app, step, 'browser_select_option', { values: [value] });
  if (action === 'press') return press(app, step, value);
  const url = withinApp(app.address, value);
  return url === null ? `it leads outside ${app.address.url.origin}` : act(app, 'browser_navigate', { url });
}
