'use strict';

function plainTable(titles, rows) {
  const line = (tag, cells) => element('tr', '', ...cells.map((cell) => element(tag, '', cell)));
  return element('table', '', line('th', titles), ...rows.map((cells) => line('td', cells)));
}

// Numbers by value, text by code point, empty cells first.
function compareCells(a, b) {
  if (a === '' || b === '') return (b === '') - (a === '');
  return Number(a) - Number(b) || (a > b) - (a < b);
}

// A table to filter and sort, which draws only some of its rows at a time. Columns without content are left out.
function liveTable(id, titles, rows) {
  const step = 100;
  const used = titles.map((_, i) => i).filter((i) => rows.some((row) => row[i] !== ''));
  const verdictColumn = titles.indexOf('verdict');
  const state = { column: -1, direction: 1, shown: step };
  const filter = Object.assign(element('input'), { type: 'search', placeholder: 'Filter by words in any column' });
  const verdicts = [...new Set(rows.map((row) => row[verdictColumn]))].sort();
  const verdict = element('select', '', new Option('every verdict', ''), ...verdicts.map((name) => new Option(name)));
  const count = element('span', 'faint');
  const body = element('tbody');
  const more = element('button', '', 'Show more');
  const heads = used.map((i) => element('button', '', titles[i]));

  function cell(row, i) {
    const text = String(row[i]);
    return element('td', i === verdictColumn ? text : text.length > 24 ? 'long' : '', text);
  }

  function draw() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = rows.filter((row) => {
      const text = words.length ? row.join('\t').toLowerCase() : '';
      return (!verdict.value || row[verdictColumn] === verdict.value) && words.every((word) => text.includes(word));
    });
    if (state.column >= 0) matching.sort((a, b) => state.direction * compareCells(a[state.column], b[state.column]));
    body.replaceChildren(...matching.slice(0, state.shown).map((row) => element('tr', '', ...used.map((i) => cell(row, i)))));
    count.textContent = `${grouped(matching.length)} of ${grouped(rows.length)}`;
    more.hidden = matching.length <= state.shown;
    heads.forEach((head, n) => {
      head.textContent = titles[used[n]] + (used[n] !== state.column ? '' : state.direction > 0 ? ' ▲' : ' ▼');
    });
  }

  function drawWith(changes) {
    Object.assign(state, changes);
    draw();
  }

  heads.forEach((head, n) => head.addEventListener('click', () => {
    drawWith({ column: used[n], direction: state.column === used[n] ? -state.direction : 1 });
  }));
  for (const control of [filter, verdict]) control.addEventListener('input', () => drawWith({ shown: step }));
  more.addEventListener('click', () => drawWith({ shown: state.shown + 5 * step }));
  filter.setAttribute('aria-label', 'Filter');
  verdict.setAttribute('aria-label', 'Verdict');
  draw();
  const head = element('thead', '', element('tr', '', ...heads.map((button) => element('th', '', button))));
  const card = element('div', 'card', element('div', 'controls', filter, verdict, count),
                       element('div', 'scroll', element('table', '', head, body)), more);
  card.id = id;
  return card;
}
