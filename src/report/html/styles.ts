/** The page's styles. Each outcome and level sets `--tint`, and tags, bars and keys draw with it. */
export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --panel: #fff; --inset: #f8f9fb; --line: #dde1e7; --text: #1b2230; --muted: #59637a;
  --green: #14713d; --violet: #6941c6; --blue: #1a5fc0; --grey: #a9b1bf; --amber: #8f5400; --red: #bb2525;
  --gold: #e0a526; --plum: #9c1f7a; --pale: #a5d3b7;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1219; --panel: #171c26; --inset: #121720; --line: #2b3342; --text: #e4e8ef; --muted: #9ca7ba;
    --green: #5cd08d; --violet: #bba2fb; --blue: #7ab4ff; --grey: #566175; --amber: #f0b650; --red: #ff8d87;
    --gold: #f0b650; --plum: #e57ff5; --pale: #33684b;
  }
}
.changed, .would-change, .added, .drain, .safe, .real { --tint: var(--green); }
.waiting, .pod-target, .sleep, .hook { --tint: var(--violet); }
.applied, .stop, .exit { --tint: var(--blue); }
.withheld, .margin, .unknown { --tint: var(--grey); }
.warning, .lossy { --tint: var(--amber); }
rect.lossy, i.lossy { --tint: var(--gold); }
rect.idle, i.idle { --tint: var(--pale); }
.stuck { --tint: var(--plum); }
.error, .removed, .overrun, .outage { --tint: var(--red); }

* { box-sizing: border-box; }
body {
  max-width: 1280px; margin: 0 auto; padding: 24px 28px 48px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, -apple-system, "Segoe UI", "Liberation Sans", sans-serif; overflow-wrap: anywhere;
}
h1, h2, h3, p, ul, figure, pre { margin: 0; padding: 0; }
h1 { font-size: 18px; letter-spacing: -0.01em; margin: 2px 0 4px; }
h2 { font-size: 16px; margin-bottom: 8px; }
ul { list-style: none; }
section { margin-top: 22px; }
code, pre { font: 12px/1.55 var(--mono); }
button, input, select { font: inherit; color: inherit; }
button { cursor: pointer; background: none; border: 0; padding: 0; text-align: left; }
button:disabled { cursor: default; opacity: 0.45; }
:focus-visible { outline: 2px solid var(--blue); outline-offset: -2px; border-radius: 4px; }
i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 2px; background: var(--tint); }
rect { fill: var(--tint); }
b.warning, b.error { color: var(--tint); }
.muted, small, .brand span { color: var(--muted); font-weight: 400; }
.brand { font-weight: 700; color: var(--green); }
.subject { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.empty { padding: 28px; text-align: center; color: var(--muted); }
.unseen, .skip:not(:focus) { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.tile, .card, .scroll, .list, .gaps { background: var(--panel); border: 1px solid var(--line); border-radius: 8px; }

.tiles, .cards { display: grid; gap: 12px; }
.tiles { grid-template-columns: repeat(auto-fit, minmax(135px, 1fr)); margin-top: 16px; }
.tile { display: flex; flex-direction: column; padding: 10px 14px; color: var(--muted); }
.tile:hover { border-color: var(--muted); }
.tile b { font-size: 26px; line-height: 1.2; color: var(--tint, var(--text)); }
.gaps { padding: 12px 14px; border-left: 4px solid var(--amber); }
.gaps ul { max-height: 160px; overflow: auto; }
.cards { grid-template-columns: repeat(auto-fit, minmax(250px, 1fr)); }
.card { padding: 12px 14px; }
.card h3 { font-size: 15px; }
.card h3::first-letter, label span::first-letter { text-transform: uppercase; }
.card p { font-size: 13px; }
.bar { display: block; width: 100%; height: 8px; margin: 10px 0 6px; border-radius: 4px; background: var(--line); }
.count { display: inline-block; position: relative; margin-right: 10px; white-space: nowrap; }
.codes { margin: 8px -6px 0; }
.codes button { display: flex; justify-content: space-between; gap: 8px; width: 100%; padding: 2px 6px; color: var(--tint, inherit); }
.codes button:hover, .needs button:hover, summary:hover, tbody tr:hover { background: var(--inset); }
.codes span { font-size: 13px; white-space: nowrap; }

.answer h2 { font-size: 24px; line-height: 1.25; letter-spacing: -0.01em; margin-bottom: 4px; }
.answer .cards { grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); margin-top: 12px; }
.answer .bar { height: 12px; margin: 3px 0 0; }
.tally { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 12px; margin-top: 8px; }
.tally .count:last-child { margin-right: 0; }
button.count { color: var(--blue); }
button.count:hover { text-decoration: underline; }
.key { margin-top: 8px; font-size: 13px; }
.key .count { margin-right: 16px; white-space: normal; }
.needs { display: grid; grid-template-columns: auto 1fr auto; margin: 6px -6px 0; }
.needs li, .needs button { display: grid; grid-column: 1 / -1; grid-template-columns: subgrid; }
.needs button { align-items: baseline; gap: 0 10px; padding: 2px 6px; }
.needs b { color: var(--tint); text-align: right; white-space: nowrap; }
.needs .unknown b, .needs code { color: var(--muted); }
.needs code { text-align: right; }
.verdict h2 .tag { font-size: 18px; text-transform: uppercase; vertical-align: 2px; }
.verdict .cards { align-items: start; }
.troubles { display: grid; gap: 12px; }
.troubles .card { border-left: 4px solid var(--tint); }
.troubles li { padding: 6px 0; }
.troubles li + li { border-top: 1px solid var(--line); }
.troubles code { color: var(--muted); white-space: nowrap; }
.flag { display: inline-block; }
.nodes { color: var(--tint); }
.verdict ul, .verdict ol { max-height: 240px; overflow: auto; }
.verdict ol { margin: 6px 0 10px; padding-left: 36px; }
.command { margin: 6px 0; padding: 8px 10px; background: var(--inset); border: 1px solid var(--line); border-radius: 6px; white-space: pre-wrap; user-select: all; }

.scroll { max-height: 300px; overflow: auto; }
table { width: 100%; border-collapse: collapse; overflow-wrap: normal; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 14px; text-align: left; }
tbody tr + tr { border-top: 1px solid var(--line); }
thead th { position: sticky; top: 0; z-index: 1; background: var(--panel); box-shadow: 0 1px var(--line); }
thead th, .heads, .body h3 { font-size: 11px; font-weight: 600; letter-spacing: 0.05em; text-transform: uppercase; color: var(--muted); }
th button { color: var(--blue); font-weight: 600; }
th button:hover { text-decoration: underline; }
.number { text-align: right; }
.split { display: flex; align-items: center; font-size: 13px; }
.split .bar { flex: none; width: 72px; margin: 0 10px 0 0; }

#workloads { min-height: 320px; outline: none; scroll-margin-top: 12px; }
form { display: flex; flex-wrap: wrap; align-items: end; gap: 8px; margin-bottom: 10px; }
label { display: grid; gap: 2px; flex: 1 1 96px; font-size: 12px; color: var(--muted); }
label.wide { flex: 2 1 190px; }
input, select, #clear, .pager button {
  height: 32px; padding: 0 10px; border: 1px solid var(--line); border-radius: 6px;
  background: var(--panel); color: var(--text); font-size: 14px;
}
input, select { width: 100%; min-width: 0; }
.pager { display: flex; justify-content: end; align-items: center; gap: 8px; margin-top: 10px; color: var(--muted); }
.list { overflow: hidden; }
.row {
  position: relative; display: grid; grid-template-columns: 2.4fr 116px 116px 1.7fr 1.6fr 2.8fr 2fr; align-items: center;
  gap: 4px 12px; padding: 7px 14px 7px 32px;
}
.one-event .row { grid-template-columns: 2.4fr 116px 1.7fr 1.6fr 2.8fr 2fr; }
details { border-top: 1px solid var(--line); }
summary { cursor: pointer; }
.fold { margin-top: 16px; }
.fold > summary { position: relative; display: block; padding: 10px 0 10px 32px; font-weight: 600; color: var(--blue); }
summary::-webkit-details-marker { display: none; }
summary::before {
  content: ""; position: absolute; left: 13px; top: calc(50% - 4px); width: 6px; height: 6px;
  border: solid var(--muted); border-width: 0 2px 2px 0; rotate: -45deg;
}
[open] > summary::before { rotate: 45deg; }
.who { display: grid; line-height: 1.3; }
.titled { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 0 12px; }
.legend { align-items: baseline; margin-bottom: 8px; }
.legend small { margin: 0 6px; }
.outlook small, .legend small { font-size: 12px; }
.outlook .tag, .risks .tag { font-weight: 700; }
.notes, .legend { display: flex; flex-wrap: wrap; gap: 3px; }
.tag {
  display: inline-block; padding: 1px 8px; border-radius: 10px; font-size: 12px; font-weight: 500;
  color: var(--tint); background: color-mix(in srgb, var(--tint) 12%, transparent);
}
.tag.idle { color: var(--muted); background: color-mix(in srgb, var(--pale) 18%, transparent); }
.tag.withheld, .tag.info, .tag.unknown { color: var(--muted); background: none; box-shadow: inset 0 0 0 1px var(--line); }

.body { display: grid; grid-template-columns: 7fr 5fr; gap: 0 28px; padding: 0 14px 16px 32px; }
.body > div { min-width: 0; }
.body h3 { margin: 12px 0 6px; }
.findings li, .risks li { display: grid; grid-template-columns: 112px 1fr; margin-bottom: 6px; }
.findings code, .risks code { color: var(--muted); white-space: nowrap; }
.diff { display: grid; padding: 8px 0; overflow-x: auto; border: 1px solid var(--line); border-radius: 6px; background: var(--inset); }
.diff span { padding: 0 10px; color: var(--tint); background: color-mix(in srgb, var(--tint) 10%, transparent); }
.diff .context { color: var(--muted); }
.timeline svg { display: block; width: 100%; overflow: visible; }
.timeline rect { fill-opacity: 0.28; stroke: var(--panel); stroke-width: 2; }
.timeline rect.overrun { fill-opacity: 0.5; }
.timeline line { stroke: var(--text); stroke-width: 1.5; }
.timeline text { fill: var(--text); font-size: 12px; }
.timeline line.kill { stroke: var(--red); }
.timeline text.kill { fill: var(--red); }
.timeline li { font-size: 13px; color: var(--muted); }
.timeline b { display: inline-block; min-width: 110px; color: var(--tint, var(--text)); font-weight: 600; }
.timeline li:not(.error) b { color: var(--text); }

@media (min-width: 1001px) {
  .event { position: absolute; clip-path: inset(50%); }
}
@media (max-width: 1000px) {
  .answer h2 { font-size: 20px; }
  .needs code { display: none; }
  .tally { display: grid; }
  .outlook { margin-right: 8px; }
  .findings li, .risks li { grid-template-columns: 1fr; gap: 2px; margin-bottom: 10px; }
  body { padding: 16px 12px 32px; }
  .row { display: flex; flex-wrap: wrap; gap: 4px; }
  .heads, .row > :empty { display: none; }
  .who { width: 100%; }
  .body { grid-template-columns: 1fr; padding-left: 14px; }
}
@media print {
  .scroll, .gaps ul { max-height: none; }
  form, .pager button { display: none; }
  details, .card { break-inside: avoid; }
}
`;
