// Bundled in place of debug, which simple-git uses. That package prints whenever the process has DEBUG set, and it
// writes to `process.env`.
export default function debug(namespace) {
  return Object.assign(() => {}, { namespace, extend: debug });
}

debug.formatters = {};
