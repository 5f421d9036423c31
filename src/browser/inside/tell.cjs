/** Sends an event down the MCP stream, where it keeps its order with the tools' results. See ../events.ts. */
module.exports = function tell(event) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/sreview', params: event })}\n`);
};
