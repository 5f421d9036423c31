import picomatch from 'picomatch';

const GROUP = /(?<!\\)([@+?!]?)\(([^()]*)\)/g;

/** Writes `(ts|js)`, `@(ts|js)`, `+(ts|js)` and `?(c|m)` with braces. Nothing repeats, so matching stays quick. */
export function groupsAsBraces(glob: string): string {
  return glob.replace(GROUP, (group, sign: string, inner: string) => {
    if (sign === '!' || (sign === '' && !inner.includes('|'))) return group;
    const choices = [...(sign === '?' ? [''] : []), ...inner.split('|')];
    return choices.length > 1 ? `{${choices.join(',')}}` : inner;
  });
}

/**
 * Tests whether a path, or a folder above it, matches a glob. Parentheses that are no group belong to a name, as in
 * `app/(shop)/*.tsx`. With `starCrossesFolders`, `*` matches slashes too, as it does in git.
 */
export function globMatcher(glob: string, { starCrossesFolders = false } = {}): (path: string) => boolean {
  const pattern = groupsAsBraces(glob).replace(/!\([^()]*\)|(?<!\\)[()|]/g, (text) =>
    text.length > 1 ? text : `\\${text}`,
  );
  const options = { bash: starCrossesFolders, dot: true, nonegate: true, windows: false };
  const matches = picomatch([pattern || '**', `${pattern}/**`], options);
  return (path) => matches(path);
}
