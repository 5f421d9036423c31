import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { look, submit, tool } from './conversation.ts';
import { setUp } from './support.ts';

const ending = tool('submit', async () => ({ text: '', ends: true }));
const lastMessage = (request) => request.messages.at(-1).content;

describe('tools', () => {
  test('run in order, are all answered, and stop at one that ends the conversation', async () => {
    const calls = (...names) => ({
      thinking: 'Hm.',
      text: '',
      calls: names.map((name, n) => ({ name, input: { n } })),
    });
    const { converse, model, ran, budget } = await setUp([calls('look', 'nothing', 'look'), calls('submit', 'look')]);
    const { fault, usage } = await converse();
    expect([fault, model.rejections]).toEqual([null, []]);
    expect(ran).toEqual([
      ['look', { n: 0 }],
      ['look', { n: 2 }],
      ['submit', { n: 0 }],
    ]);
    expect(model.requests[1].messages[1].content[0]).toMatchObject({ type: 'thinking', thinking: 'Hm.' });
    expect(lastMessage(model.requests[1])[1]).toMatchObject({
      is_error: true,
      content: 'There is no tool nothing. The tools are look, submit.',
    });
    expect(usage.requests).toBe(2);
    expect(budget.usage()).toEqual(usage);
  });

  test('may return images, or nothing', async () => {
    const results = [
      { text: '', images: [{ mediaType: 'image/png', base64: 'AAAA' }] },
      { text: ' ', isError: true },
    ];
    const { converse, model } = await setUp([look(), look(), submit()]);
    const { fault } = await converse({ tools: [tool('look', async () => results.shift()), ending] });
    expect(fault).toBeNull();
    expect(lastMessage(model.requests[1])[0].content).toEqual([
      { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
    ]);
    expect(lastMessage(model.requests[2])[0].content).toBe('(no output)');
  });

  test('that throw are not hidden', async () => {
    const { converse } = await setUp([look()]);
    await expect(converse({ tools: [tool('look', () => Promise.reject(new Error('disk')))] })).rejects.toThrow('disk');
  });
});

test('a reply with no call, even an empty one, gets the reminder until there is none', async () => {
  const reminders = ['Submit.', 'Submit now.', null];
  const { converse, model } = await setUp([{ text: 'LGTM' }, { thinking: null }, { text: 'LGTM' }]);
  expect((await converse({ onNoCall: () => reminders.shift() })).fault).toBeNull();
  expect(model.requests.map((request) => lastMessage(request).at(-1).text)).toEqual([
    'The diff.',
    'Submit.',
    'Submit now.',
  ]);
});

test('a paused reply is sent back as it came', async () => {
  const { converse, model } = await setUp([{ text: 'So far', stopReason: 'pause_turn' }, submit()]);
  expect((await converse()).fault).toBeNull();
  expect(model.requests[1].messages.at(-1)).toMatchObject({ role: 'assistant', content: [{}, { text: 'So far' }] });
});

test('earlier turns come first, and an empty `shared` is left out', async () => {
  const { converse, model } = await setUp([submit()]);
  const history = [
    { role: 'user', text: 'Write it.' },
    { role: 'assistant', text: 'Done.' },
  ];
  expect((await converse({ history, shared: '' })).fault).toBeNull();
  const texts = model.requests[0].messages.map(({ content }) => content.map((block) => block.text));
  expect(texts).toEqual([['Write it.'], ['Done.'], ['The diff.']]);
});

test('half a surrogate pair breaks no request, wherever it comes from', async () => {
  const { converse, model } = await setUp([look({ 'k\ud800': 'v\udc00' }), submit()]);
  const tools = [{ ...tool('look', async () => ({ text: 'r\ud83d' })), description: 'd\ud83d' }, ending];
  const { fault } = await converse({ system: 's\ud83d', shared: '\ude00', opening: '😀\ud83d', tools });
  expect(fault).toBeNull();
  expect(model.requests[0].messages[0].content[1].text).toBe('😀\ufffd');
});

describe('the turn cap', () => {
  test('asks in words for the closing tool, then gives up without running more', async () => {
    const { converse, model, ran } = await setUp(() => look());
    const { fault } = await converse({ maxTurns: 3 });
    expect(fault).toMatchObject({ kind: 'turns', message: expect.stringContaining('all 3 turns') });
    expect(model.bodies.map((body) => body.includes('Call `submit` now'))).toEqual([false, false, true]);
    expect([ran.length, model.rejections]).toEqual([2, []]);
  });

  test('leaves one turn, and no more, to mend a last submission', async () => {
    const { converse, model } = await setUp(() => submit());
    const { fault } = await converse({
      maxTurns: 2,
      tools: [tool('submit', async () => ({ text: 'No.', isError: true }))],
    });
    expect([fault.kind, model.requests.length]).toEqual(['turns', 3]);
  });
});

describe('caching', () => {
  const prices = { 'claude-opus-5-6': { input: 0, output: 0, cacheRead: 0, cacheWrite: 1e6 } };
  const long = 'A rule. '.repeat(4375);

  test('concurrent parts write their shared prefix once, and then run side by side', async () => {
    let waiting = 0;
    const script = async (_, index) => {
      if (index === 0) return sleep(50, submit());
      for (waiting++; waiting < 3; ) await sleep(5);
      return submit();
    };
    const { converse, budget } = await setUp(script, { prices, maxCostUsd: 1e6 });
    await Promise.all([1, 2, 3, 4].map((part) => converse({ shared: long, opening: `Part ${part}` })));
    const { costUsd: written, inputTokens } = budget.usage();
    expect(inputTokens).toBeGreaterThan(40_000);
    expect(written).toBeGreaterThan(10_000);
    expect(written).toBeLessThan(11_000);
  });

  test('the growing history is written once, even after a turn of many calls', async () => {
    const many = { calls: Array.from({ length: 15 }, () => ({ name: 'look', input: {} })) };
    const { converse, model } = await setUp([look(), many, look(), submit()], { prices, maxCostUsd: 1e6 });
    const { usage } = await converse({ opening: long });
    expect(model.rejections).toEqual([]);
    expect(usage.costUsd).toBeGreaterThan(10_000);
    expect(usage.costUsd).toBeLessThan(12_000);
  });

  test('a part with nothing to look up does not pay to be cached', async () => {
    const { converse } = await setUp([submit()], { prices, maxCostUsd: 1e6 });
    expect((await converse({ opening: long, tools: [ending] })).usage.costUsd).toBe(0);
  });

  test('a leader that fails does not hold its siblings', async () => {
    const { converse } = await setUp([{ status: 401 }, submit()]);
    const endings = await Promise.all([converse(), converse()]);
    expect(endings.map(({ fault }) => fault?.kind)).toEqual(['credentials', undefined]);
  });
});
