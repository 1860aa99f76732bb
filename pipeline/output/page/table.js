'use strict';

const ROWS_AT_FIRST = 100;

function plainTable(titles, rows) {
  const line = (tag, cells) => element('tr', '', ...cells.map((cell) => element(tag, '', cell)));
  return element('table', '', line('th', titles), ...rows.map((cells) => line('td', cells)));
}

// Numbers by value, with what is not finite as the largest; text by code point; empty cells first.
function compareCells(a, b) {
  if (a === '' || b === '') return (b === '') - (a === '');
  const size = (cell) => (cell === 'not finite' ? Infinity : Number(String(cell).replace(/%$/, '')));
  return size(a) - size(b) || (a > b) - (a < b);
}

function filterMenu(column, rows, key) {
  const values = [...new Set(rows.map((row) => String(row[column.name])))].filter(Boolean).sort(compareCells);
  const menu = element('select', '', new Option(`every ${column.title || column.name}`, ''), ...values.map((value) => new Option(value, value)));
  menu.setAttribute('aria-label', column.title || column.name);
  menu.addEventListener('input', () => choose({ [key]: menu.value }));
  return menu;
}

// A table to filter and sort, which draws only some of its rows at a time. Each column has the `name` of a member of the
// rows and a `width`; it may have a `title`, a `menu` to filter by and a function to `draw` a cell. Columns without
// content are left out. `facets` are further members that the address may filter by, and `describe` opens a row.
function liveTable({ id, prefix = '', columns, rows, facets = [], describe }) {
  const used = columns.filter(({ name }) => rows.some((row) => row[name] !== ''));
  const filter = Object.assign(element('input'), { type: 'search', placeholder: 'Filter by words' });
  const menus = used.filter(({ menu }) => menu).map((column) => [column.name, filterMenu(column, rows, prefix + column.name)]);
  const names = [...columns.filter(({ menu }) => menu).map(({ name }) => name), ...facets];
  const count = element('span', 'faint');
  const clear = element('button');
  const body = element('tbody');
  const more = element('button', '', 'Show more');
  const heads = used.map(() => element('th', '', element('button')));
  let shown = ROWS_AT_FIRST;

  function cell(row, { name, draw }, isFirst) {
    const text = String(row[name]);
    const opener = isFirst && describe ? element('button', 'opener', text) : null;
    opener?.setAttribute('aria-expanded', row.id === chosen('row'));
    opener?.addEventListener('click', () => {
      choose({ row: row.id === chosen('row') ? '' : row.id });
      body.querySelector(`[data-place="${rows.indexOf(row)}"]`)?.focus();
    });
    if (opener) opener.dataset.place = rows.indexOf(row);
    return Object.assign(element('td', name === 'verdict' ? text : '', opener || element('div', '', draw && text ? draw(row) : text)), { title: text });
  }

  function linesOf(row) {
    const isOpen = describe && row.id === chosen('row');
    const line = element('tr', isOpen ? 'selected' : '', ...used.map((column, i) => cell(row, column, i === 0)));
    return isOpen ? [line, element('tr', 'selected opened', Object.assign(element('td', '', describe(row)), { colSpan: used.length }))] : [line];
  }

  function matchingRows() {
    const words = chosen(`${prefix}words`).toLowerCase().split(/\s+/).filter(Boolean);
    const wanted = names.map((name) => [name, chosen(prefix + name)]).filter(([, value]) => value);
    const matching = rows.filter((row) => {
      const text = words.length ? Object.values(row).join('\t').toLowerCase() : '';
      return wanted.every(([name, value]) => String(row[name]) === value) && words.every((word) => text.includes(word));
    });
    const [, falls, name] = chosen(`${prefix}sort`).match(/^(-?)([^]*)/);
    if (used.some((column) => column.name === name)) matching.sort((a, b) => (falls ? -1 : 1) * compareCells(a[name], b[name]));
    return matching;
  }

  function draw() {
    const matching = matchingRows();
    const open = chosen('row') && describe ? matching.slice(shown).filter((row) => row.id === chosen('row')) : [];
    body.replaceChildren(...[...open, ...matching.slice(0, shown)].flatMap(linesOf));
    count.textContent = `${grouped(matching.length)} of ${grouped(rows.length)}`;
    more.hidden = matching.length <= shown;
    filter.value = chosen(`${prefix}words`);
    menus.forEach(([name, menu]) => { menu.value = chosen(prefix + name); });
    const active = [...names, 'words'].filter((name) => chosen(prefix + name));
    clear.hidden = !active.length;
    clear.textContent = `Clear the filter by ${active.join(', ')}`;
    used.forEach(({ name, title }, i) => {
      const order = { [name]: 'ascending', [`-${name}`]: 'descending' }[chosen(`${prefix}sort`)];
      heads[i].firstChild.textContent = (title || name) + ({ ascending: ' ▲', descending: ' ▼' }[order] || '');
      heads[i].setAttribute('aria-sort', order || 'none');
    });
  }

  used.forEach(({ name, width }, i) => {
    heads[i].style.width = `${100 * width / used.reduce((sum, column) => sum + column.width, 0)}%`;
    heads[i].firstChild.addEventListener('click', () => choose({ [`${prefix}sort`]: chosen(`${prefix}sort`) === name ? `-${name}` : name }));
  });
  filter.setAttribute('aria-label', 'Filter');
  filter.addEventListener('input', () => choose({ [`${prefix}words`]: filter.value }));
  clear.addEventListener('click', () => {
    choose(Object.fromEntries([...names, 'words'].map((name) => [prefix + name, ''])));
    filter.focus();
  });
  more.addEventListener('click', () => {
    shown += 5 * ROWS_AT_FIRST;
    draw();
  });
  addressListeners.push(draw);
  const card = element('div', 'card', element('div', 'controls', filter, ...menus.map(([, menu]) => menu), count, clear),
                       element('table', 'live', element('thead', '', element('tr', '', ...heads)), body), more);
  card.id = id;
  return card;
}
