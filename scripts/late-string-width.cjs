// Bundled in place of string-width. Loading that package starts Intl.Segmenter, which is slow, and most runs measure
// only ASCII and never call it.
module.exports = (text) => require('../node_modules/string-width/index.js').default(text);
