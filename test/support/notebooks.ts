import { noise } from './secrets.ts';

export const picture = (seed) => noise(3000, seed);

const split = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export const codeCell = (source, printed = 'OUTPUTMARK') => ({
  cell_type: 'code',
  execution_count: 1,
  metadata: {},
  outputs: [
    { name: 'stdout', output_type: 'stream', text: split(`${printed}\n`) },
    { data: { 'image/png': picture(printed) }, metadata: {}, output_type: 'display_data' },
  ],
  source: split(source),
});

export const notebook = (cells, indent = 1) =>
  `${JSON.stringify({ cells, metadata: { kernelspec: { name: 'python3' } }, nbformat: 4, nbformat_minor: 4 }, null, indent)}\n`;

export const lineWith = (text, fragment) => text.split('\n').findIndex((line) => line.includes(fragment)) + 1;
