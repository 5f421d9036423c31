/** Sends an event on the MCP stream, so that it stays in order with the tools' results. See ../events.ts. */
module.exports = function sendEvent(event) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/sreview', params: event })}\n`);
};
