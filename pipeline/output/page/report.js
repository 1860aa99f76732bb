'use strict';

const ROW_TITLES = ['run', 'device', 'name', 'verdict', 'note', 'change', 'role', 'cause', 'dtype', 'shape', 'max_abs',
                    'symptom', 'reason', 'where'];
const CAUSES_OPEN = 5;

function section(title, ...content) {
  return element('section', '', element('h2', '', title), ...content);
}

function leftOut(shown, all, what, where) {
  return shown < all ? element('p', 'faint left-out', `This page has ${grouped(shown)} of ${grouped(all)} ${what}. ${where}`) : null;
}

function header(data) {
  return element('header', '', element('h1', '', element('span', `badge ${data.status}`, data.status), data.counts),
                 data.why === 'tensors fail' ? null : element('p', '', data.why),
                 element('p', 'faint', [data.title, ...data.inputs].join(' · ')),
                 list(data.remarks), list(data.warnings.map((warning) => `Warning: ${warning}`)));
}

function exampleFigures({ portrait, map }) {
  const figures = [];
  if (portrait.rows) {
    figures.push(heatMap('golden', portrait, portrait.golden, VALUE_COLOURS),
                 heatMap('tested', portrait, portrait.tested, VALUE_COLOURS),
                 heatMap('error', portrait, portrait.error, ERROR_COLOURS), errorHistogram(portrait),
                 figure('worst elements', plainTable(['at', 'golden', 'tested', 'error'], portrait.worst.map(Object.values))));
  }
  if (map.tiles.length) figures.push(tileMap(map));
  const { shape, part } = portrait;
  const cut = String(shape) === String(part.extent) ? '' : `; the part [${part.extent}] at [${part.offset}] is pictured`;
  const note = portrait.rows ? `Shape [${shape}]${cut}. The last axis runs across.` : 'No pictures here; the command below makes them.';
  return [element('div', 'figures', ...figures), element('p', 'faint', note), map.tiles.length ? markLegend() : null];
}

function causeCard(cause, number, data) {
  const card = element('details', 'card cause',
                       element('summary', '', element('h3', '', `${number + 1}. ${cause.headline}`), cause.counts));
  const fill = () => card.append(element('div', '', list([cause.kernel, ...cause.traits].filter(Boolean)),
    element('p', '', element('b', '', cause.detail), cause.place ? ` (${cause.place})` : ''),
    cause.where ? element('p', 'where', `Where: ${cause.where}`) : null,
    element('p', 'faint', `${data.all_runs > 1 ? `${cause.run}: ` : ''}${cause.first}`),
    ...exampleFigures(cause), element('code', '', cause.command),
    cause.waiver.length ? element('code', 'waiver', cause.waiver.join('\n')) : null));
  card.open = number < CAUSES_OPEN;
  if (card.open) fill(); else card.addEventListener('toggle', fill, { once: true });
  return card;
}

// The causes of one source line, as from the kernels of an unrolled loop, stand under one heading.
function causeCards(data) {
  const groups = [];
  data.causes.forEach((cause, number) => (groups[cause.group] ??= []).push([cause, causeCard(cause, number, data)]));
  return groups.map((group) => (group.length === 1 ? group[0][1] : element('div', 'one-line',
    element('h3', '', `${group.length} causes at ${group[0][0].line}`), ...group.map(([, card]) => card))));
}

function runLines(data) {
  const verdictOf = ([, pass, fail, , error]) => (error ? 'ERROR' : fail ? 'FAIL' : pass ? 'PASS' : 'SKIP');
  const lines = data.runs.map(({ line }) => [line[0], verdictOf(line), ...line.slice(1)]);
  return section('Runs', leftOut(lines.length, data.all_runs, 'runs', 'summary.json has all.'),
                 liveTable('runs', ['run', 'verdict', 'pass', 'fail', 'skip', 'error', 'suspect', 'missing', 'changes'], lines));
}

function ofEachRun(data, member, draw) {
  return data.runs.flatMap((run) => (run[member] || []).map((item) => draw(data.all_runs > 1 ? `${run.line[0]}: ` : '', item)));
}

function picture(caption, { title, png }) {
  const shown = figure(caption + title, Object.assign(element('img'), { src: `data:image/png;base64,${png}`, alt: title }));
  shown.className = 'wide';
  return shown;
}

function rowTable(data) {
  const rows = [0, 1, 2, 3].flatMap((rank) => data.runs.flatMap((run) =>
    run.rows[rank].map((line) => [data.all_runs > 1 ? run.line[0] : '', ...line.split('\t'), ''])));
  return section('Rows',
                 leftOut(rows.length, data.all_rows, 'rows', 'Errors, origins and failures come first; results.csv.zst has all.'),
                 liveTable('rows', ROW_TITLES, rows));
}

function render(data) {
  const timelines = ofEachRun(data, 'timelines', timeline);
  const pictures = ofEachRun(data, 'pictures', picture);
  document.title = `${data.status}: ${data.title}`;
  document.getElementById('report').append(...[
    header(data),
    data.baseline && section('Changes', element('div', 'card', element('h3', '', `Since ${data.baseline}: ${data.changes}`),
                                                list([...data.news.slice(1, -1), ...data.change_details]))),
    ...data.runs.map(({ curve }) => curve && section('Error by operation', element('div', 'card', markLegend(), errorCurve(curve)))),
    data.causes.length && section('Causes', ...causeCards(data),
                                  leftOut(data.causes.length, data.all_causes, 'causes', 'summary.json has all.')),
    pictures.length && section('Heat maps', element('div', 'card', ...pictures)),
    data.all_runs > 1 && runLines(data),
    timelines.length && section('Timeline', element('div', 'card', markLegend(), ...timelines)),
    rowTable(data),
  ].filter(Boolean));
}

render(JSON.parse(document.getElementById('data').textContent));
