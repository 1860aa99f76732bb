'use strict';

const CAUSES_OPEN = 5;
const NIGHT_MARKS = [{ words: 'not compared', colour: '#d9dee5' }, { words: 'passed', colour: '#a9d3ee' }, { words: 'failed', colour: '#c24f00' }];

function header(data) {
  return element('header', '',
    element('h1', '', element('span', `badge ${data.status}`, data.status), [data.date, data.why].filter(Boolean).join(': ')),
    element('p', 'counts', `${data.coverage} compared: ${data.counts}`),
    data.provisos.length ? element('p', 'provisos', `Mind that ${data.provisos.join('; ')}.`) : null,
    element('p', 'faint', [data.title, ...data.inputs].join(' · ')));
}

function news(data) {
  // Without a baseline, the causes below say the same.
  const items = data.news.filter(([, cause]) => data.baseline || !cause).map(([text, cause]) => (cause ? causeLink(cause, text) : text));
  if (!data.baseline) return items.length && element('div', 'card news', list(items));
  return section('Changes', element('div', 'card news', element('h3', '', `Since ${data.baseline}: ${data.changes}`),
                                    list([...items, ...data.change_details])));
}

function remarks(data) {
  return list([...data.remarks, ...data.warnings.map((warning) => `Warning: ${warning}`)]);
}

// Oldest first, and tonight last.
function nightStrip({ nights, fails }, date) {
  if (!nights.length) return null;
  const all = [[date, fails ? 2 : 1], ...nights].reverse();
  const strip = element('span', 'nights', ...all.map(([day, state]) =>
    Object.assign(swatch(NIGHT_MARKS[state].colour), { title: `${day || 'no run'}: ${NIGHT_MARKS[state].words}` })));
  const words = `failed on ${all.filter(([, state]) => state === 2).length} of the last ${all.length} nights`;
  strip.append(element('span', 'faint', words));
  return strip;
}

function exampleFigures({ portrait, map }) {
  const figures = [];
  if (portrait.rows) {
    figures.push(heatMaps(portrait),
                 figure('worst elements', plainTable(['at', 'golden', 'tested', 'error'], portrait.worst.map(Object.values))));
  }
  figures.push(element('div', 'stack', portrait.rows ? errorHistogram(portrait) : null, map.tiles.length ? tileMap(map) : null,
                       map.tiles.length ? legend(MARKS) : null));
  const { shape, part, corner } = portrait;
  const cut = String(shape) === String(part.extent) ? '' : `; the part [${part.extent}] at [${part.offset}] is pictured`;
  const note = portrait.rows ? `${corner.length ? `Its worst tile, at [${corner}], of shape` : 'Shape'} [${shape}]${cut}. ` +
                               'The last axis runs across, and a cell shows the worst of its elements.'
                             : 'No pictures here; the command below makes them.';
  return [element('div', 'figures', ...figures), element('p', 'faint', note)];
}

function causeCard(cause, number, data) {
  const card = element('details', 'card cause',
    element('summary', '', element('h3', '', `${number}. ${cause.headline}`), cause.counts, nightStrip(cause, data.date)));
  const shown = cause.rowsShown || 0;
  const rowsText = shown < cause.rows ? `the worst ${grouped(shown)} of its ${grouped(cause.rows)} rows` : shown > 1 ? `its ${grouped(shown)} rows` : 'its row';
  const fill = () => card.children.length > 1 || card.append(element('div', '', list([cause.kernel, ...cause.traits].filter(Boolean)),
    element('p', '', element('b', '', cause.detail), cause.place ? ` (${cause.place})` : ''),
    cause.where ? element('p', 'where', `Where: ${cause.where}`) : null,
    element('p', 'faint', `Example${data.all_runs > 1 ? ` from ${cause.run}` : ''}: ${cause.first}`),
    element('p', 'links', link(`Show ${rowsText}`, { cause: number, go: 'rows' }), causeLink(number, 'Link to this cause')),
    ...exampleFigures(cause), element('code', '', cause.command),
    cause.waiver.length ? element('code', 'waiver', cause.waiver.join('\n')) : null));
  card.id = `cause-${number}`;
  card.reveal = () => {
    fill();
    card.open = true;
  };
  card.addEventListener('toggle', fill);
  if (number <= CAUSES_OPEN) card.reveal();
  return card;
}

// The causes of one source line, as from the kernels of an unrolled loop, stand under one heading.
function causeCards(data) {
  const groups = [];
  data.causes.forEach((cause, i) => (groups[cause.group] ??= []).push([cause, causeCard(cause, i + 1, data)]));
  return groups.map((group) => (group.length === 1 ? group[0][1] : element('div', 'one-line',
    element('h3', '', `${group.length} causes at ${group[0][0].line}`), ...group.map(([, card]) => card))));
}

function ofEachRun(data, member, draw) {
  return data.runs.flatMap((run) => (run[member] || []).map((item) => draw(data, run, item)));
}

function picture(data, run, { title, png }) {
  const shown = figure(captionOf(data, run) + title, Object.assign(element('img'), { src: `data:image/png;base64,${png}`, alt: title }));
  shown.className = 'wide';
  return shown;
}

function render(data) {
  const rows = rowTable(data);
  const timelines = ofEachRun(data, 'timelines', timeline);
  const pictures = ofEachRun(data, 'pictures', picture);
  document.title = `${data.status}: ${data.title}`;
  document.getElementById('report').append(...[
    header(data),
    news(data),
    remarks(data),
    ...data.runs.map(({ curve }) => curve && section('Error by operation', element('div', 'card', legend(MARKS), errorCurve(curve)))),
    data.causes.length && section('Causes', ...causeCards(data),
                                  leftOut(data.causes.length, data.all_causes, 'causes', 'summary.json has all.')),
    data.all_pictures && section('Heat maps', leftOut(pictures.length, data.all_pictures, 'heat maps', '`dumpdiff cases --visualize` writes all.'),
                                 element('div', 'card', ...pictures)),
    data.all_runs > 1 && runTable(data),
    data.all_timelines && section('Timeline', leftOut(timelines.length, data.all_timelines, 'timelines', 'Verify a run alone for its own.'),
                                  element('div', 'card', legend(MARKS), ...timelines)),
    rows,
  ].filter(Boolean));
  followAddress();
}

render(JSON.parse(document.getElementById('data').textContent));
