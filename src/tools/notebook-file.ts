import type { Node } from 'jsonc-parser';
import { type Cell, parseCells, piecesOf } from '../core/notebook/cells.ts';
import { type Span, spansOf, type TextFile } from './editable.ts';

const CELL_HEADER = /^# %% \[\w+\]/m;

/**
 * Lets a notebook be edited as it is read: by the text of a cell. Text that is in no cell is looked for in the JSON.
 * An edit that would leave no notebook gives null.
 */
export function openNotebook(file: TextFile): TextFile {
  const cellsOf = (text: string): Cell[] | undefined => {
    const parsed = parseCells(text);
    return parsed && 'cells' in parsed ? parsed.cells : undefined;
  };
  const cells = cellsOf(file.text);
  if (!cells) return file;
  const sources = new Map<Span, { node: Node; text: string }>();

  return {
    text: file.text,
    find(wanted: string): Span[] {
      const spans = cells.flatMap(({ source: node }) => {
        const text = piecesOf(node)
          .map(({ value }) => value)
          .join('')
          .replaceAll('\r\n', '\n');
        const found = node ? spansOf(wanted.replaceAll('\r\n', '\n'), text) : [];
        if (node) for (const span of found) sources.set(span, { node, text });
        return found;
      });
      return spans.length > 0 ? spans : file.find(wanted);
    },
    replaced(span: Span, replacement: string): Buffer | null {
      const source = sources.get(span);
      if (!source) {
        const edited = file.text.slice(0, span.start) + replacement + file.text.slice(span.end);
        return cellsOf(edited) ? file.replaced(span, replacement) : null;
      }
      // It is meant to start a cell, and would be written as a comment.
      if (CELL_HEADER.test(replacement) && !CELL_HEADER.test(source.text)) return null;
      const { node, text } = source;
      const [start, end] = [node.offset, node.offset + node.length];
      const edited = text.slice(0, span.start) + replacement + text.slice(span.end);
      return file.replaced({ start, end }, sourceJson(edited, file.text.slice(start, end)));
    },
    rewritten: (text) => (cellsOf(text) ? file.rewritten(text) : null),
  };
}

/** A cell's source, laid out as the JSON that it replaces, so that the diff has only the edited lines. */
function sourceJson(source: string, old: string): string {
  if (!old.startsWith('[')) return JSON.stringify(source);
  const lines = (source.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => JSON.stringify(line));
  const inside = old.slice(1, -1);
  const [opening, closing] = [inside.slice(0, inside.search(/\S|$/)), inside.slice(inside.trimEnd().length)];
  return lines.length > 0 ? `[${opening}${lines.join(`,${opening}`)}${closing}]` : '[]';
}
