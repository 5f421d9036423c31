import { plainText, printable } from '../../core/text.ts';

/** Markup that is safe as it stands. Everything else that enters a template is escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | Content[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === null || content === undefined) return '';
  return printable(String(content).replaceAll('\r\n', '\n')).replace(/[&<>"']/g, (sign) => ENTITIES[sign] ?? sign);
}

export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.map((literal, index) => literal + render(values[index])).join(''));
}

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

export function badge(tone: Tone, label: string): Markup {
  return html`<span class="badge ${tone}">${label}</span>`;
}

/** A sentence in which backticks mark code, as models write it. */
export function proseMarkup(text: string): Content {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 === 0 ? piece : html`<code>${piece}</code>`));
}

/** Preformatted text. It is focusable for keyboard scrolling. HTML drops the newline after `<pre>`. */
export function block(text: string): Markup {
  return html`<pre tabindex="0">\n${text}</pre>`;
}

export function output(text: string): Markup {
  return text.trim() === '' ? html`<p class="quiet">No output.</p>` : block(plainText(text));
}

export function list(items: Content[]): Content {
  return items.length > 0 && html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;
}

export function fold(summary: Content, body: Content, open = false): Markup {
  return html`<details class="fold"${open && html` open`}><summary>${summary}</summary>
<div class="inside">${body}</div></details>`;
}

/** A titled part of a review, or nothing where there is nothing to show. */
export function section(title: string, body: Content): Content {
  const isEmpty = !body || (Array.isArray(body) && !body.some(Boolean));
  return !isEmpty && html`<section><h3>${title}</h3>${body}</section>`;
}

/** A definition list. Entries without a value are left out. */
export function terms(style: 'facts' | 'terms', entries: Record<string, Content>): Markup {
  const rows = Object.entries(entries)
    .filter(([, value]) => value)
    .map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`);
  return html`<dl class="${style}">${rows}</dl>`;
}
