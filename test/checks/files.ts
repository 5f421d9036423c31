/** A tree held in memory. A null content is an absent file. */
export function filesOf(contents) {
  return {
    read: async (path) => (contents[path] == null ? null : Buffer.from(contents[path])),
    search: async (pattern, folder) =>
      Object.entries(contents)
        .filter(([path, text]) => (!folder || path.startsWith(`${folder}/`)) && new RegExp(pattern).test(text))
        .map(([path, text]) => ({ path, line: 1, text })),
    list: async () =>
      Object.keys(contents)
        .filter((path) => contents[path] !== null)
        .sort(),
  };
}
