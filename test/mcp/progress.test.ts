import { expect, onTestFinished, test, vi } from 'vitest';
import { progressFor } from '../../src/mcp/progress.ts';

test('a silent step is repeated until the call ends, and warnings are kept for the result', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const sent = [];
  const { progress, warnings, stop } = progressFor((count, message) => sent.push(`${count} ${message}`));
  progress.warn('No cache');
  progress.modelStep('Reading\n\u001b[31ma.js');
  progress.detail('A stack trace');
  vi.advanceTimersToNextTimer();
  stop();
  progress.step('Late');
  vi.advanceTimersToNextTimer();
  expect(sent).toEqual(['1 No cache', '2 Reading a.js', '3 Reading a.js']);
  expect(warnings).toEqual(['No cache']);
});
