#!/usr/bin/env node
if (process.argv.length === 3 && process.argv[2] === '--version') {
  // A script that asks only this need not wait for the command to load.
  console.log(require('../package.json').version);
} else {
  const { runCached } = require('./compile-cache.js');
  // undici parses HTTP in WebAssembly. Optimising that costs a fifth of a small review's time and memory, for a few replies.
  require('node:v8').setFlagsFromString('--liftoff-only');
  runCached(require.resolve('../dist/main.cjs'));
}
