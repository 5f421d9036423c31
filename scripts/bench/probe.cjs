// Loaded into sreview's process. At the end it writes the peak memory and the command of each child to $BENCH_PROBE.
const { subscribe } = require('node:diagnostics_channel');
const { readFileSync, writeFileSync } = require('node:fs');

const commands = [];
subscribe('child_process', ({ process: child }) => child.once('spawn', () => commands.push(child.spawnargs.join(' '))));

// On Linux, maxRSS starts from the parent's size, so the process's own high-water mark is read instead.
const peakKilobytes = () =>
  process.platform === 'linux'
    ? /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]
    : process.resourceUsage().maxRSS;

process.on('exit', () =>
  writeFileSync(process.env.BENCH_PROBE, JSON.stringify({ megabytes: (peakKilobytes() * 1024) / 1e6, commands })),
);
