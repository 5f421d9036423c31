import { expect, test } from 'vitest';
import { withFallback } from '../../src/model/fallback.ts';
import { look, submit } from './conversation.ts';
import { setUp } from './support.ts';

const REFUSAL = { status: 400, message: 'This model requires 30-day data retention.' };
const FALLBACK = { fallbackModel: 'claude-opus-5-5' };

test('a refused model is not asked again', async () => {
  const { converse, progress, model, said } = await setUp([REFUSAL, submit(), submit()]);
  const provider = withFallback({ converse }, progress);
  const conversation = { model: 'claude-opus-5-6', ...FALLBACK };
  expect(await provider.converse(conversation)).toMatchObject({ ...FALLBACK, fault: null, usage: { requests: 2 } });
  expect(await provider.converse(conversation)).toMatchObject({ ...FALLBACK, fault: null, usage: { requests: 1 } });
  expect([model.requests.at(-1).model, said.length]).toEqual(['claude-opus-5-5', 1]);
});

test.each([
  ['another fault', [{ status: 403 }], 'credentials'],
  ['a refusal after tools have run', [look(), REFUSAL], 'retention'],
])('%s is no reason to change the model', async (_, script, kind) => {
  const { converse, progress } = await setUp(script);
  expect((await withFallback({ converse }, progress).converse(FALLBACK)).fault.kind).toBe(kind);
});
