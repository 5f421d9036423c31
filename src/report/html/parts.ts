import { type Content, html, type Markup } from './markup.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

export function badge(tone: Tone, label: string): Markup {
  return html`<span class="badge ${tone}">${label}</span>`;
}

/** A sentence in which backticks mark code, as models write it. */
export function proseMarkup(text: string): Content {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 === 0 ? piece : html`<code>${piece}</code>`));
}

/** Text with its spacing kept. It can scroll, so it takes the focus. HTML drops the line end that follows the tag. */
export function block(text: string): Markup {
  return html`<pre tabindex="0">\n${text}</pre>`;
}

export function output(text: string): Markup {
  return text.trim() === '' ? html`<p class="quiet">No output.</p>` : block(text);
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

/** Terms and their values, less those without a value. */
export function terms(style: 'facts' | 'terms', entries: Record<string, Content>): Markup {
  const rows = Object.entries(entries)
    .filter(([, value]) => value)
    .map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`);
  return html`<dl class="${style}">${rows}</dl>`;
}
