// Compiling the bundle takes longer than a small review does, so V8's bytecode is kept between runs.
// Node's own compile cache needs Node 22, and leaves out every function that is compiled on its first call.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const { createRequire } = require('node:module');
const { homedir } = require('node:os');
const { dirname, isAbsolute, join } = require('node:path');
const { Script } = require('node:vm');

const SEAL_BYTES = 32;
/** Bytecode holds only the functions that have run, so it is saved again now and then, with those that ran since. */
const FRESH_MS = 60 * 60 * 1000;

const UNUSED_MS = 7 * 24 * FRESH_MS;

/** V8 checks neither that bytecode is whole nor that it came from this source. */
const sealOf = (source, bytecode) => createHash('sha256').update(source).update(bytecode).digest();

/** One for each install, so that two versions do not overwrite each other. Never a path in the reviewed repository. */
function cacheFile(bundle) {
  const install = createHash('sha256').update(bundle).digest('hex').slice(0, 8);
  const folder = [process.env.XDG_CACHE_HOME ?? '', join(homedir(), '.cache')].find(isAbsolute);
  return join(folder, 'sreview', `bytecode-${process.version}-${process.arch}-${install}`);
}

function load(bundle, source) {
  try {
    const { uid, mode, mtimeMs } = fs.statSync(cacheFile(bundle));
    if (uid !== process.getuid() || mode & 0o077) return null;
    const stored = fs.readFileSync(cacheFile(bundle));
    const bytecode = stored.subarray(SEAL_BYTES);
    const isSound = sealOf(source, bytecode).equals(stored.subarray(0, SEAL_BYTES));
    return isSound ? { bytecode, isFresh: Date.now() - mtimeMs < FRESH_MS } : null;
  } catch {
    return null;
  }
}

function save(bundle, source, script) {
  let draft;
  try {
    const file = cacheFile(bundle);
    fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    draft = `${file}.${process.pid}`;
    const bytecode = script.createCachedData();
    fs.writeFileSync(draft, Buffer.concat([sealOf(source, bytecode), bytecode]), { mode: 0o600, flag: 'wx' });
    fs.renameSync(draft, file);
    for (const name of fs.readdirSync(dirname(file)).filter((other) => other.startsWith('bytecode-'))) {
      const other = join(dirname(file), name);
      if (Date.now() - fs.statSync(other).mtimeMs > UNUSED_MS) fs.rmSync(other);
    }
  } catch {
    // A full or read-only disk only makes the next start slower.
    if (draft && fs.existsSync(draft)) fs.rmSync(draft);
  }
}

/** Gives the exports of a bundle made by scripts/build.js. With no usable cache, it is compiled as usual. */
exports.requireCached = (filename) => {
  const source = fs.readFileSync(filename);
  const cached = load(filename, source);
  // The build leaves only ASCII in the bundle.
  const wrapped = `(function(module,require,__filename){${source.toString('latin1')}\n})`;
  const script = new Script(wrapped, { filename, cachedData: cached?.bytecode });
  if (!cached?.isFresh || script.cachedDataRejected) {
    // Only a review that reached a verdict has called the functions that are worth keeping.
    const reviews = ['review', 'loop', 'hook'].includes(process.argv[2]);
    process.on('exit', (code) => reviews && code <= 1 && save(filename, source, script));
  }
  const bundle = {};
  script.runInThisContext()(bundle, createRequire(filename), filename);
  return bundle.exports;
};
