export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --sunk: #f1f3f6; --edge: #d9dde4; --chalk: #1a1f28; --quiet: #59626f; --link: #1556c4;
  --good: #14692f; --good-wash: #e3f6e8; --bad: #b3202c; --bad-wash: #fdebec; --warn: #7d5200; --warn-wash: #fdf2d0;
  --keyword: #a0208f; --string: #0a4f8f; --type: #8a4600;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #161a21; --sunk: #1e232c; --edge: #313845; --chalk: #e4e8ee; --quiet: #9ba5b4; --link: #7fb0ff;
    --good: #6bd68b; --good-wash: #14291c; --bad: #ff9197; --bad-wash: #341a1e; --warn: #ecc15a; --warn-wash: #30270f;
    --keyword: #e3a0f5; --string: #9fd0ff; --type: #ffb877;
  }
}
.good { --tone: var(--good); --wash: var(--good-wash); }
.bad { --tone: var(--bad); --wash: var(--bad-wash); }
.warn { --tone: var(--warn); --wash: var(--warn-wash); }
.plain { --tone: var(--quiet); --wash: var(--sunk); }

* { box-sizing: border-box; }
body {
  max-width: 68rem; margin: 0 auto; padding: 1.5rem; background: var(--page); color: var(--chalk); overflow-wrap: anywhere;
  font: .9375rem/1.5 system-ui, -apple-system, "Segoe UI", "Liberation Sans", sans-serif; -webkit-text-size-adjust: 100%;
}
h1 { margin: 0 0 .5rem; font-size: 1.75rem; line-height: 1.2; color: var(--tone); }
h2, h3 { margin: 1.75rem 0 .5rem; font-size: 1.0625rem; }
h4, h5 { margin: 0; font-size: 1em; }
h4 { font-size: 1.0625rem; }
p, ul, ol, dl, figure { margin: .5rem 0; }
ul, ol { padding-left: 1.4rem; }
dd { margin: 0; min-width: 0; }
dd > ol { margin: 0; }
a { color: var(--link); text-underline-offset: .15em; }
small { display: block; font-size: .8125rem; font-weight: 400; }
small, dt, figcaption, footer, .quiet { color: var(--quiet); font-weight: 400; }
footer { margin-top: 2rem; font-size: .8125rem; }
code, pre, .path, .size, .line, .break { font-family: var(--mono); font-size: .8125rem; tab-size: 4; }
code { padding: .1em .3em; border-radius: 4px; background: #8882; font-size: .875em; }
pre {
  max-height: 26rem; margin: .25rem 0; padding: .6rem .75rem; overflow: auto; white-space: pre-wrap;
  border-radius: 6px; background: var(--sunk);
}
:focus-visible { outline: 2px solid var(--link); outline-offset: -2px; }
a:focus-visible { outline-offset: 2px; }
[id] { scroll-margin-top: 9rem; }
.text { white-space: pre-wrap; }
.unseen { position: absolute; clip-path: inset(50%); }
.badges { display: inline-flex; flex-wrap: wrap; gap: .25rem .4rem; align-items: center; }
.badge {
  display: inline-block; padding: .1rem .55rem; border-radius: 1rem; white-space: nowrap;
  background: var(--wash); color: var(--tone); font-size: .75rem; font-weight: 600;
}

.verdict, .task, .timeline, .round, .fold, .file, .rows, .scores div, img {
  border: 1px solid var(--edge); border-radius: 8px; background: var(--card);
}
.verdict { padding: 1.1rem 1.5rem .75rem; border-top: 5px solid var(--tone); }
.run { margin: 0 0 .35rem; color: var(--quiet); font-size: .8125rem; }
.gaps { margin: .75rem 0; padding: .6rem .9rem .2rem; border-radius: 6px; background: var(--warn-wash); }
.gaps > b { color: var(--warn); }
.facts { display: flex; flex-wrap: wrap; gap: .5rem 2rem; margin-top: 1rem; padding-top: .75rem; border-top: 1px solid var(--edge); }
.facts dt { font-size: .75rem; }
.task { max-height: 14rem; padding: .6rem .9rem; overflow: auto; }
.next { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 24rem), 1fr)); gap: .25rem .75rem; }
.next pre { border: 1px solid var(--edge); background: var(--card); user-select: all; }

.timeline { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .55rem .9rem; text-align: center; }
th:first-child { text-align: left; }
thead th { font-size: .8125rem; white-space: nowrap; }
thead a { display: block; margin-bottom: .15rem; }
tbody tr { border-top: 1px solid var(--edge); }
tbody th { font-weight: 500; }
td { width: 8rem; }
td a .badge { text-decoration: underline; }

summary { display: flex; gap: .25rem .6rem; align-items: center; padding: .55rem .9rem; cursor: pointer; list-style: none; }
summary::-webkit-details-marker { display: none; }
summary::before {
  content: ""; flex: none; width: .42rem; height: .42rem; margin-right: .15rem; rotate: -45deg;
  border: solid var(--quiet); border-width: 0 2px 2px 0;
}
[open] > summary::before { rotate: 45deg; }
summary:hover { background: #8881; }
summary > :first-child { flex: 1; min-width: 0; margin: 0; }
summary .badges { justify-content: end; }
.inside { padding: 0 .9rem .6rem; }
.fold, .file { margin: .4rem 0; }
.round { margin: .6rem 0; }
.round:first-of-type { margin-top: 1.75rem; }
.round > summary { padding: .8rem 1.25rem; }
.round > .inside { padding: .5rem 1.25rem 1rem; border-top: 1px solid var(--edge); }
.round h3 { font-size: 1em; }
h2 .quiet, .runs .quiet { margin-left: .4rem; font-size: .8125rem; }
.rows { padding: 0; list-style: none; }
.rows li { display: flex; gap: .25rem 1rem; align-items: center; justify-content: space-between; padding: .55rem .9rem; }
.rows li + li { border-top: 1px solid var(--edge); }
.rows .badges { flex: none; }
.rows li > code { padding: 0; background: none; }
.scores { display: grid; grid-template-columns: repeat(auto-fit, minmax(8rem, 1fr)); gap: .5rem; }
.scores div { padding: .55rem .9rem .75rem; }
.scores dt { text-transform: capitalize; }
.scores dd { font-weight: 600; }
progress { display: block; width: 100%; height: .3rem; margin-top: .3rem; appearance: none; border: 0; background: var(--edge); }
progress::-webkit-progress-bar { background: var(--edge); }
progress::-webkit-progress-value { background: var(--link); }
progress::-moz-progress-bar { background: var(--link); }
.shots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 24rem), 1fr)); gap: 0 .75rem; }
img { display: block; max-width: 100%; }
figcaption { margin-top: .25rem; font-size: .8125rem; }

.file { overflow: clip; }
.file[open] > summary { position: sticky; top: 0; border-bottom: 1px solid var(--edge); background: var(--card); }
ins, .added > b { color: var(--good); text-decoration: none; }
del, .removed > b { color: var(--bad); text-decoration: none; }
.break { padding: .2rem .9rem; background: var(--sunk); color: var(--quiet); }
.line { display: flex; line-height: 1.6; }
.line > i, .line > b { flex: none; font-style: normal; font-weight: 400; user-select: none; white-space: pre; }
.line > i { width: 6ch; padding-right: 1ch; color: var(--quiet); text-align: right; }
.line > b { width: 3ch; text-align: center; }
.line > span { min-width: 0; padding-right: .5rem; white-space: pre-wrap; }
.line em { margin-left: 1ch; color: var(--quiet); user-select: none; }
.added { background: var(--good-wash); }
.removed { background: var(--bad-wash); }
.k { color: var(--keyword); }
.s { color: var(--string); }
.t { color: var(--type); }
.c { color: var(--quiet); font-style: italic; }
.patch { margin: .25rem 0; overflow: clip; border: 1px solid var(--edge); border-radius: 6px; }
.failure pre { background: var(--bad-wash); }
.quoted { box-shadow: inset 4px 0 var(--warn); }
.quoted > i { background: var(--warn-wash); color: var(--warn); font-weight: 700; }
.quoted > i:first-child { box-shadow: inherit; }

.finding { margin: .75rem; padding: .85rem 1.1rem; border: 1px solid var(--edge); border-left: 4px solid var(--tone); border-radius: 6px; }
.finding:target { outline: 2px solid var(--link); }
.byline { display: flex; flex-wrap: wrap; gap: .25rem .6rem; margin-top: .35rem; font-size: .8125rem; }
.terms > div { display: grid; grid-template-columns: 8.5rem 1fr; gap: 0 .75rem; margin: .35rem 0; align-items: baseline; }
.repro { margin-top: .85rem; padding-top: .75rem; border-top: 1px solid var(--edge); }
.repro > h5, .repro > p { display: inline; margin-right: .4rem; }
.repro summary { padding-block: .3rem; font-size: .8125rem; }

@media (max-width: 40rem) {
  body { padding: .6rem; }
  h1 { font-size: 1.4rem; }
  .verdict, .round > summary, .round > .inside, .finding { padding-inline: .7rem; }
  .facts { column-gap: 1.25rem; }
  .finding { margin: .5rem .35rem; }
  .terms > div { display: block; }
  .rows li { flex-direction: column; align-items: start; }
  .file > summary { flex-wrap: wrap; }
  .file > summary > .path { flex-basis: 50%; }
  .line { font-size: .75rem; }
  .line > i { width: 5ch; }
  .line:not(.removed) > i:first-child, .removed > i + i { display: none; }
  .line > b { width: 2ch; }
  /* A finding's title takes a line of its own, above its rounds. */
  table, thead, tbody { display: block; }
  tr { display: flex; flex-wrap: wrap; padding: .5rem .4rem; }
  th, td { flex: 1 1 0; width: auto; min-width: 0; padding: .1rem; }
  tbody th { flex-basis: 100%; padding: 0 .3rem .3rem; }
  thead th:first-child { display: none; }
  table .badge { padding-inline: .35rem; font-size: .6875rem; white-space: normal; }
}
`;
