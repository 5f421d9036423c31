import { onTestFinished, vi } from 'vitest';
import { openProvider } from '../../src/model/models.ts';
import { startFakeModel } from '../support/fake-model.ts';
import { conversationWith, providerOptions } from './conversation.ts';

/** Sets variables of the process, which no provider should read. */
export function setEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** A provider opened on a new fake. */
export async function setUp(script, { fake, env = (model) => model.env, ...changes } = {}) {
  const model = await startFakeModel(script, fake);
  onTestFinished(model.close);
  const options = providerOptions({ ...changes, env: { HOME: process.env.HOME, ...env(model) } });
  const provider = await openProvider(options);
  const ran = [];
  return { ...options, model, ran, converse: (fields) => provider.converse(conversationWith(ran, fields)) };
}
