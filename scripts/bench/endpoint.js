// A Messages endpoint on loopback that answers at once. It does less than the tests' strict fake, so that
// its own time hardly counts.
import { createServer } from 'node:http';

const textOf = (content) => (typeof content === 'string' ? content : content.map(({ text = '' }) => text).join(''));

/** A valid review: it quotes a changed line from each file of the part. */
function reviewOf(request, findings) {
  const sections = textOf(request.messages[0].content).split('\n# Diff\n').at(-1).split(/^=== /m).slice(1);
  return {
    inspected: sections.map((section) => {
      const [, line, quote] = /^ *(\d+) ?\+(.*\S.*)$/m.exec(section);
      return { quote, path: /^\S+/.exec(section)[0], line: Number(line) };
    }),
    findings,
    requirements: [],
    strongest_case: {
      scenario: 'An empty input.',
      evidence: 'It is handled.',
      outcome: findings.length > 0 ? 'fails' : 'holds',
    },
    scores: { design: 4, originality: 4, craft: 4, functionality: 4 },
    summary: `${findings.length} findings.`,
  };
}

/** The shortest reply that ends each tool's review. */
function replyTo(request, findings) {
  const offers = (name) => request.tools?.some((tool) => tool.name === name);
  if (offers('submit_review'))
    return { type: 'tool_use', id: 'toolu_1', name: 'submit_review', input: reviewOf(request, findings) };
  if (offers('task_done')) return { type: 'tool_use', id: 'toolu_1', name: 'task_done', input: { state: 'DONE' } };
  return { type: 'text', text: 'No findings.' };
}

function send(response, request, size, findings) {
  const block = replyTo(request, findings);
  const isCall = block.type === 'tool_use';
  const ending = { stop_reason: isCall ? 'tool_use' : 'end_turn', stop_sequence: null };
  const usage = { input_tokens: Math.ceil(size / 3), output_tokens: Math.ceil(JSON.stringify(block).length / 3) };
  const message = { id: 'msg_1', type: 'message', role: 'assistant', model: request.model, content: [], usage };
  response.setHeader('content-type', request.stream ? 'text/event-stream' : 'application/json');
  if (!request.stream) return response.end(JSON.stringify({ ...message, ...ending, content: [block] }));
  const delta = isCall
    ? { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }
    : { type: 'text_delta', text: block.text };
  const events = [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block: { ...block, ...(isCall ? { input: {} } : { text: '' }) } },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: ending, usage },
    { type: 'message_stop' },
  ];
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

/** `bodies` collects what is sent, until the caller empties it. Each review has the `findings` that the caller sets. */
export async function startEndpoint() {
  const endpoint = { bodies: [], findings: [] };
  const server = createServer(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray());
    if (incoming.method !== 'POST' || !/\/v1\/messages(\?|$)/.test(incoming.url)) return response.writeHead(404).end();
    endpoint.bodies.push(body);
    send(response, JSON.parse(body), body.length, endpoint.findings);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  server.unref();
  return Object.assign(endpoint, { url: `http://127.0.0.1:${server.address().port}` });
}
