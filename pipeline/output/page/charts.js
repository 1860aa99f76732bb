'use strict';

const MARKS = [
  { words: 'right', colour: '#a9d3ee' },
  { words: 'not compared', colour: '#8d949c' },
  { words: 'inherited', colour: '#e69f00' },
  { words: 'origin', colour: '#5c1a00' },
];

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
