#!/usr/bin/env node
if (process.argv.length === 3 && process.argv[2] === '--version') {
  // A script that asks only this need not wait for the command to load.
  console.log(require('../package.json').version);
} else {
  const { requireCached } = require('./compile-cache.js');
  // Once a V8 flag has changed, Node compiles its own modules from source. So the largest are loaded first.
  require('node:child_process');
  const sendsNothing = process.argv.includes('--no-model') || process.argv.includes('--dry-run');
  if (process.argv[2] === 'review' && !sendsNothing) void globalThis.Headers;
  const { setFlagsFromString } = require('node:v8');
  // undici parses HTTP in WebAssembly. Optimising that for a few replies takes a fifth of a small review's CPU and memory.
  setFlagsFromString('--liftoff-only');
  // By default the heap may grow fourfold between collections, so a large change's peak memory is mostly garbage.
  setFlagsFromString('--heap-growing-percent=30');
  // A long review would drop the bytecode of all that ran only at the start, and the cache would be saved without it.
  setFlagsFromString('--no-flush-bytecode');
  requireCached(require.resolve('../dist/main.cjs')).startCommand();
}
