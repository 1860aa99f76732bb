'use strict';

const MARKS = [
  { words: 'right', colour: '#a9d3ee' },
  { words: 'not compared', colour: '#8d949c' },
  { words: 'inherited', colour: '#e69f00' },
  { words: 'origin', colour: '#5c1a00' },
];
// Both get steadily lighter or darker, so they also read without colour.
const VALUE_COLOURS = [[0, 34, 78], [87, 93, 109], [165, 156, 116], [254, 232, 56]];
const ERROR_COLOURS = [[255, 255, 255], [253, 190, 110], [213, 94, 0], [70, 20, 0]];
const NOT_FINITE = '#ff00c8';

function colourAt(colours, share) {
  const place = Math.min(share, 0.9999) * (colours.length - 1);
  const [from, to] = colours.slice(Math.floor(place));
  return `rgb(${from.map((value, i) => Math.round(value + (to[i] - value) * (place % 1)))})`;
}

function canvasOf(width, height, className, label) {
  const canvas = element('canvas', className);
  Object.assign(canvas, { width, height });
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', label);
  return [canvas, canvas.getContext('2d')];
}

function heatMap(title, portrait, map, colours) {
  const [canvas, pen] = canvasOf(portrait.columns, portrait.rows, 'heat', `heat map: ${title}`);
  const palette = Array.from({ length: 64 }, (_, level) => colourAt(colours, level / 63));
  for (let i = 0; i < map.cells.length; i++) {
    pen.fillStyle = palette[map.cells.charCodeAt(i) - 48] || NOT_FINITE;
    pen.fillRect(i % portrait.columns, Math.floor(i / portrait.columns), 1, 1);
  }
  const scale = element('div', 'scale');
  scale.style.background = `linear-gradient(to right, ${colours.map((colour) => `rgb(${colour})`)})`;
  return figure(title + (map.cells.includes('!') ? ' (pink: not finite)' : ''), canvas, scale,
                element('div', 'ends', element('span', '', brief(map.low)), element('span', '', brief(map.high))));
}

function errorHistogram(portrait) {
  const bins = portrait.decades.map((count, i) => [`< 1e${portrait.least_decade + i + 1}`, count]);
  bins.unshift(['0', portrait.equal]);
  if (portrait.nonfinite) bins.push(['not finite', portrait.nonfinite]);
  const most = Math.max(...bins.map(([, count]) => count));
  return figure('elements by error', element('div', 'bars', ...bins.flatMap(([label, count]) => {
    const bar = element('i');
    bar.style.width = `${100 * count / most}%`;
    return [element('span', '', label), bar, element('span', '', grouped(count))];
  })));
}

function markLegend() {
  return element('p', 'legend faint', ...MARKS.map(({ words, colour }) => {
    const swatch = element('i');
    swatch.style.background = colour;
    return element('span', '', swatch, words);
  }));
}

// Worse marks are drawn later, so that they are not hidden.
function drawMarked(pen, numbers, width, draw) {
  MARKS.forEach(({ colour }, mark) => {
    pen.fillStyle = colour;
    for (let i = 0; i < numbers.length; i += width) {
      if (numbers[i + width - 1] === mark) draw(...numbers.slice(i, i + width));
    }
  });
}

function tileMap(map) {
  const side = 160;
  const [canvas, pen] = canvasOf(side, side, '', `tiles of ${map.name}`);
  const [down, across] = map.extent.map((extent) => side / extent);
  const box = (row, column, height, width) =>
    [column * across, row * down, Math.max(width * across - 1, 1), Math.max(height * down - 1, 1)];
  drawMarked(pen, map.tiles, 5, (...tile) => pen.fillRect(...box(...tile)));
  if (map.example.length) pen.strokeRect(...box(...map.example));
  const leftOut = map.left_out ? `, ${grouped(map.left_out)} left out` : '';
  return figure(`tiles of ${map.name}, ${map.extent.join(' × ')}${leftOut}`, canvas);
}

function timeline(caption, { device, tasks, left_out: leftOut }) {
  const cores = [...new Set(tasks.filter((_, i) => i % 4 === 0))].sort((a, b) => a - b);
  const lanes = new Map(cores.map((core, lane) => [core, lane]));
  const [width, margin, lane] = [1190, 56, Math.max(Math.min(14, 800 / cores.length), 1)];
  let end = 1;
  for (let i = 0; i < tasks.length; i += 4) end = Math.max(end, tasks[i + 1] + tasks[i + 2]);
  const [canvas, pen] = canvasOf(width, Math.ceil(lane * cores.length), '', 'tasks by core and time');
  const perTick = (width - margin - 4) / end;
  drawMarked(pen, tasks, 4, (core, start, length, mark) => {
    pen.fillRect(margin + start * perTick, lanes.get(core) * lane, Math.max(length * perTick, mark + 1), lane * 0.85);
  });
  Object.assign(pen, { fillStyle: '#5b6675', font: '11px sans-serif', textBaseline: 'top' });
  cores.forEach((core, i) => i % Math.ceil(11 / lane) || pen.fillText(`core ${core}`, 0, i * lane));
  const chart = figure(`${caption}${device ? `device ${device}, ` : ''}${grouped(tasks.length / 4)} tasks over ` +
                       `${grouped(end)} ticks${leftOut ? `; ${grouped(leftOut)} more left out` : ''}`, canvas);
  chart.className = 'wide';
  return chart;
}

function drawing(tag, attributes, ...children) {
  const node = document.createElementNS(document.querySelector('template').content.firstChild.namespaceURI, tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

// Exact outputs lie on the bottom line, and those that are not finite on the top one.
function errorCurve(points) {
  const [width, height, left, top] = [1190, 280, 56, 24];
  const powers = points.map(([, error]) => Math.log10(Number(error)));
  const finite = powers.filter(Number.isFinite);
  const high = finite.length ? Math.ceil(Math.max(...finite) + 0.01) : 0;
  const low = finite.length ? Math.max(Math.floor(Math.min(...finite)), high - 12) - 1 : -1;
  const x = (i) => left + (i + 0.5) * (width - left - 8) / points.length;
  const y = (power) => top + (height - top - 10) * (high - Math.max(low, Number.isNaN(power) ? high : power)) / (high - low);
  const chart = drawing('svg', { viewBox: `0 0 ${width} ${height}`, class: 'curve', role: 'img', 'aria-label': 'relative error by operation' });
  for (let power = low; power <= high; power++) {
    chart.append(drawing('line', { x1: left, x2: width, y1: y(power), y2: y(power) }),
                 drawing('text', { x: left - 6, y: y(power) + 4, 'text-anchor': 'end' }, power === low ? '0' : `1e${power}`));
  }
  chart.append(drawing('polyline', { points: powers.map((power, i) => `${x(i)},${y(power)}`).join(' ') }));
  const isOrigin = (i) => MARKS[points[i][2]].words === 'origin';
  const order = [...points.keys()].sort((a, b) => isOrigin(a) - isOrigin(b));
  chart.append(...order.map((i) => drawing('circle',
    { cx: x(i), cy: y(powers[i]), r: isOrigin(i) ? 6 : 3, fill: MARKS[points[i][2]].colour, class: isOrigin(i) ? 'origin' : '' },
    drawing('title', {}, `${points[i][0]}: ${points[i][1]}`))));
  order.filter(isOrigin).slice(0, 3).forEach((i, n) => chart.append(drawing('text',
    { x: x(i), y: y(powers[i]) + (n ? 8 + 14 * n : -10), class: 'named', 'text-anchor': x(i) > width / 2 ? 'end' : 'start' }, points[i][0])));
  const shown = figure('RMS error as a share of the golden\'s, in the order of recording. A point tells its name.', chart);
  shown.className = 'wide';
  return shown;
}
