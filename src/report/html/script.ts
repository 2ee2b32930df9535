/** What runs in the page: filters and paging. The filters live in the address, so that a view can be linked to. */
export const SCRIPT = `
const PAGE_SIZE = 50;
const MENUS = [...document.querySelectorAll('#filters select')].map((menu) => menu.name);
const FILTERS = ['search', ...MENUS];
const byId = (id) => document.getElementById(id);
const figure = (count) => count.toLocaleString('en-US');
const { rows, texts } = JSON.parse(byId('data').textContent);
const fields = byId('filters').elements;
let matches = rows;
let start = 0;

function show() {
  const page = matches.slice(start, start + PAGE_SIZE);
  const markup = page.flatMap((row) => row.markup).map((index) => texts[index]).join('');
  byId('rows').innerHTML = markup || '<p class="empty">No workload matches these filters.</p>';
  if (matches.length === 1) byId('rows').firstChild.open = true;
  const range = matches.length > PAGE_SIZE ? figure(start + 1) + ' to ' + figure(start + page.length) + ' of ' : '';
  byId('range').textContent = range + figure(matches.length) + (matches.length === 1 ? ' workload' : ' workloads');
  byId('previous').disabled = start === 0;
  byId('next').disabled = start + PAGE_SIZE >= matches.length;
  byId('previous').hidden = byId('next').hidden = matches.length <= PAGE_SIZE;
}

function filter() {
  const words = fields.search.value.toLowerCase().split(' ').filter(Boolean);
  const chosen = MENUS.filter((name) => fields[name].value).map((name) => [name, texts.indexOf(fields[name].value)]);
  matches = rows.filter(
    (row) => chosen.every(([name, index]) => row[name].includes(index)) && words.every((word) => row.search.includes(word)),
  );
  start = 0;
  show();
}

function filterAndLink() {
  filter();
  const set = FILTERS.map((name) => [name, fields[name].value]).filter(([, value]) => value);
  history.replaceState(null, '', '#' + new URLSearchParams(set));
}

function setFields(values) {
  for (const name of FILTERS) {
    fields[name].value = values.get(name) ?? '';
    if (fields[name].selectedIndex < 0) fields[name].value = '';
  }
}

function followLink() {
  if (location.hash) byId('all').open = true;
  if (location.hash !== '#workloads') setFields(new URLSearchParams(location.hash.slice(1)));
  filter();
}

function goToList() {
  byId('all').open = true;
  byId('workloads').focus({ preventScroll: true });
  byId('workloads').scrollIntoView();
}

function turn(pages) {
  start += pages * PAGE_SIZE;
  show();
  goToList();
  byId('rows').querySelector('summary').focus({ preventScroll: true });
}

byId('filters').addEventListener('input', filterAndLink);
byId('filters').addEventListener('submit', (event) => event.preventDefault());
byId('clear').addEventListener('click', () => {
  setFields(new Map());
  filterAndLink();
});
byId('previous').addEventListener('click', () => turn(-1));
byId('next').addEventListener('click', () => turn(1));
addEventListener('hashchange', followLink);
addEventListener('click', (event) => {
  const wanted = event.target.closest('[data-filter]')?.dataset;
  if (!wanted) return;
  setFields(new Map([[wanted.filter, wanted.value]]));
  filterAndLink();
  goToList();
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.matches('input, select')) return;
  event.preventDefault();
  byId('all').open = true;
  fields.search.focus();
});
followLink();
`;
