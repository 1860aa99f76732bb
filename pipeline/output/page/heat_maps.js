'use strict';

// Both get steadily lighter or darker, so they also read without colour.
const VALUE_COLOURS = [[0, 34, 78], [87, 93, 109], [165, 156, 116], [254, 232, 56]];
const ERROR_COLOURS = [[255, 255, 255], [253, 190, 110], [213, 94, 0], [70, 20, 0]];
const NOT_FINITE = '#ff00c8';
const OUTLINE = '#00b7e0';
const HEAT_SIDE = 192;

function colourAt(colours, share) {
  const place = Math.max(Math.min(share, 0.9999), 0) * (colours.length - 1);
  const [from, to] = colours.slice(Math.floor(place));
  return `rgb(${from.map((value, i) => Math.round(value + (to[i] - value) * (place % 1)))})`;
}

function coordinatesOf(index, { part, corner }) {
  const at = [];
  part.extent.reduceRight((rest, extent, axis) => {
    at[axis] = rest % extent + part.offset[axis] + (corner[axis] || 0);
    return Math.floor(rest / extent);
  }, index);
  return at;
}

// See Portrait::elements. Earlier versions stored only 64 levels of each value.
function cellsOf(portrait) {
  const { elements, golden, tested, error } = portrait;
  const level = ({ cells, low, high }, i) => (cells[i] === '!' ? NaN : low + (high - low) * (cells.charCodeAt(i) - 48) / 63);
  if (!elements) return [...error.cells].map((_, i) => ({ golden: level(golden, i), tested: level(tested, i), error: level(error, i) }));
  const bits = (first, count) => [...elements.substr(first, count)].reduce((sum, c) => 64 * sum + c.charCodeAt(0) - 48, 0);
  const view = new DataView(new ArrayBuffer(8));
  const number = (first, count) => {
    view.setUint32(0, bits(first, count) * 2 ** (32 - 6 * count));
    return view.getFloat64(0);
  };
  const isIn = (at, patch) => at.every((x, axis) => x >= patch[3 * axis] && x < patch[3 * axis + 1] && (x - patch[3 * axis]) % patch[3 * axis + 2] === 0);
  return Array.from({ length: elements.length / 17 }, (_, i) => {
    const at = coordinatesOf(bits(17 * i, 3), portrait);
    return { at, golden: number(17 * i + 3, 5), tested: number(17 * i + 8, 5), error: number(17 * i + 13, 4),
             isInside: portrait.where.some((patch) => isIn(at, patch)) };
  });
}

// The ends of a colour scale. Values that dwarf all but a twentieth of the others lie beyond it, or those would look alike.
function scaleOf(values) {
  const finite = values.filter(Number.isFinite).sort((a, b) => Math.abs(b) - Math.abs(a));
  const few = finite.slice(0, Math.ceil(finite.length / 20) + 1);
  const huge = few.findLastIndex((value, i) => i > 0 && value !== 0 && Math.abs(few[i - 1]) > 30 * Math.abs(value));
  const reach = huge > 0 ? 1.5 * Math.abs(few[huge]) : Infinity;
  const [least, most] = [Math.min(0, ...finite), Math.max(0, ...finite)];
  return { low: Math.max(least, -reach), high: Math.min(most, reach), isCutBelow: least < -reach, isCutAbove: most > reach };
}

function paint(pen, portrait, cells, side, scale, colours) {
  const [across, down] = [HEAT_SIDE / portrait.columns, HEAT_SIDE / portrait.rows];
  const edgesOf = (i) => {
    const [column, row] = [i % portrait.columns, Math.floor(i / portrait.columns)];
    return [column * across, row * down, (column + 1) * across, (row + 1) * down].map(Math.round);
  };
  cells.forEach((cell, i) => {
    const [left, top, right, bottom] = edgesOf(i);
    pen.fillStyle = Number.isFinite(cell[side]) ? colourAt(colours, (cell[side] / 2 - scale.low / 2) / (scale.high / 2 - scale.low / 2 || 1)) : NOT_FINITE;
    pen.fillRect(left, top, right - left, bottom - top);
  });
  pen.fillStyle = OUTLINE;
  const thickness = Math.min(across, down) > 4 ? 2 : 1;
  cells.forEach((cell, i) => {
    if (!cell.isInside) return;
    const [left, top, right, bottom] = edgesOf(i);
    if (i % portrait.columns === 0 || !cells[i - 1].isInside) pen.fillRect(Math.max(left - thickness, 0), top, thickness, bottom - top);
    if ((i + 1) % portrait.columns === 0 || !cells[i + 1]?.isInside) pen.fillRect(Math.min(right, HEAT_SIDE - thickness), top, thickness, bottom - top);
    if (!cells[i - portrait.columns]?.isInside) pen.fillRect(left, Math.max(top - thickness, 0), right - left, thickness);
    if (!cells[i + portrait.columns]?.isInside) pen.fillRect(left, Math.min(bottom, HEAT_SIDE - thickness), right - left, thickness);
  });
}

// The first and last index down and across. A long vector is folded into lines.
function axesOf(portrait) {
  const count = portrait.part.extent.reduce((a, b) => a * b, 1);
  const [first, last] = [0, count - 1].map((index) => coordinatesOf(index, portrait));
  if (portrait.width && portrait.width !== portrait.part.extent.at(-1) && first.length) {
    return [[first, coordinatesOf(count - 1 - (count - 1) % portrait.width, portrait)], ['+0', `+${portrait.width - 1}`]];
  }
  return [[first.slice(0, -1), last.slice(0, -1)], [first.slice(-1), last.slice(-1)]];
}

function heatMap(side, portrait, cells, scale, colours, tell) {
  const [canvas, pen] = canvasOf(HEAT_SIDE, HEAT_SIDE, 'heat', `heat map: ${side}. The arrow keys read its values.`);
  paint(pen, portrait, cells, side, scale, colours);
  let place = cells.reduce((worst, cell, i) => (cell.error > cells[worst].error ? i : worst), 0);
  const moveTo = (i) => tell(cells[place = cells[i] ? i : place]);
  canvas.tabIndex = 0;
  canvas.addEventListener('focus', () => moveTo(place));
  canvas.addEventListener('mousemove', (event) => {
    const [x, y] = shareOfPointer(event, canvas);
    moveTo(Math.floor(y * portrait.rows) * portrait.columns + Math.floor(x * portrait.columns));
  });
  onKeys(canvas, Object.fromEntries(Object.entries({ ArrowLeft: -1, ArrowRight: 1, ArrowUp: -portrait.columns, ArrowDown: portrait.columns })
    .map(([key, step]) => [key, () => moveTo(place + step)])));
  const bar = element('div', 'scale');
  bar.style.background = `linear-gradient(to right, ${colours.map((colour) => `rgb(${colour})`)})`;
  const ends = (className, texts) => element('div', `ends ${className}`, ...texts.map((text) => element('span', '', String(text))));
  const [down, across] = axesOf(portrait);
  return figure(side, element('div', 'plot', ends('down', down), canvas, ends('across', across), bar,
    ends('', [(scale.isCutBelow ? '≤ ' : '') + brief(scale.low), (scale.isCutAbove ? '≥ ' : '') + brief(scale.high)])));
}

function heatMaps(portrait) {
  const cells = cellsOf(portrait);
  const readout = element('p', 'readout', 'Point at a map, or use the arrow keys in it, for coordinates and values.');
  readout.setAttribute('aria-live', 'polite');
  const tell = ({ at, golden, tested, error }) => {
    readout.textContent = `${at ? `[${at}]` : 'About'} golden ${brief(golden, 5)}, tested ${brief(tested, 5)}, error ${brief(error)}`;
  };
  const [ofGolden, ofBoth] = [['golden'], ['golden', 'tested']].map((sides) => scaleOf(cells.flatMap((cell) => sides.map((side) => cell[side]))));
  const isDwarfed = ofBoth.high / 30 - ofBoth.low / 30 > ofGolden.high - ofGolden.low;
  return element('div', '',
    element('div', 'figures', heatMap('golden', portrait, cells, isDwarfed ? ofGolden : ofBoth, VALUE_COLOURS, tell),
            heatMap('tested', portrait, cells, isDwarfed ? scaleOf(cells.map((cell) => cell.tested)) : ofBoth, VALUE_COLOURS, tell),
            heatMap('error', portrait, cells, scaleOf(cells.map((cell) => cell.error)), ERROR_COLOURS, tell)),
    legend([cells.some((cell) => cell.isInside) && { words: 'outline of where it is wrong', colour: OUTLINE },
            cells.some(({ golden, tested }) => !Number.isFinite(golden) || !Number.isFinite(tested)) && { words: 'not finite', colour: NOT_FINITE }].filter(Boolean)),
    readout);
}
