// Bundled in place of signal-exit, which execa and write-file-atomic use. That package installs signal handlers and
// patches `process.emit`, which a library must not do to its host. The command handles signals itself.
const callbacks = new Set();

function runAll() {
  for (const callback of callbacks) callback();
}

export function onExit(callback) {
  if (callbacks.size === 0) process.on('exit', runAll);
  callbacks.add(callback);
  return () => {
    if (callbacks.delete(callback) && callbacks.size === 0) process.off('exit', runAll);
  };
}
