import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Output } from '../../src/sandbox/command.ts';
import { relocate } from '../../src/sandbox/folders.ts';

test('output reads the same however its bytes were split', () => {
  const read = (...chunks) => {
    const output = new Output();
    for (const chunk of chunks) output.add(chunk);
    return output.end();
  };
  const property = fc.property(fc.string({ unit: 'binary' }), fc.nat(40), (text, at) => {
    const bytes = Buffer.from(`\x1b[1m${text}\r\n`);
    expect(read(bytes.subarray(0, at), bytes.subarray(at))).toBe(read(bytes));
    expect(read(bytes)).not.toMatch(/[^\P{Cc}\n\t]/u);
  });
  fc.assert(property, { seed: 1 });
});

test('a folder is relocated whatever its name, and its neighbours are not', () => {
  const property = fc.property(fc.stringMatching(/^[\w$*+?()[\]. -]{1,12}$/), (name) => {
    const from = `/home/${name}`;
    const moved = relocate(`#!${from}/bin '${from}':${from}-2:/mnt${from}`, [{ from, to: '/$&copy' }]);
    expect(moved).toBe(`#!/$&copy/bin '/$&copy':${from}-2:/mnt${from}`);
  });
  fc.assert(property, { seed: 1 });
});

test('the deepest of two folders is the one that moves', () => {
  const moves = [
    { from: '/app', to: '/copy' },
    { from: '/app/env', to: '/outer' },
  ];
  expect(relocate('/app/env/bin:/app/src', moves)).toBe('/outer/bin:/copy/src');
});
