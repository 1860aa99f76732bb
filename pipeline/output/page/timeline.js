'use strict';

// A task leads to its rows and its cause.
function timeline(data, run, { device, tasks: numbers, left_out: omitted, start: origin, causes, blames }) {
  const tasks = [];
  for (let i = 0, wrong = 0; i < numbers.length; i += 4) {
    const [core, start, length, mark] = numbers.slice(i, i + 4);
    tasks.push({ core, start, length, mark, cause: mark >= 2 ? causes[blames[wrong++]] : undefined });
  }
  const cores = [...new Set(tasks.map(({ core }) => core))].sort((a, b) => a - b);
  const lanes = new Map(cores.map((core, lane) => [core, lane]));
  const [width, margin, lane] = [1190, 56, Math.max(Math.min(14, 800 / cores.length), 1)];
  const end = tasks.reduce((latest, { start, length }) => Math.max(latest, start + length), 1);
  const [canvas, pen] = canvasOf(width, Math.ceil(lane * cores.length), 'timeline', 'tasks by core and time. The arrow keys step through them.');
  const perTick = (width - margin - 4) / end;
  const boxOf = ({ core, start, length, mark }) => [margin + start * perTick, lanes.get(core) * lane, Math.max(length * perTick, mark + 1), lane * 0.85];
  drawMarked(pen, numbers, 4, (core, start, length, mark) => pen.fillRect(...boxOf({ core, start, length, mark })));
  Object.assign(pen, { fillStyle: '#5b6675', font: '11px sans-serif', textBaseline: 'top' });
  cores.forEach((core, i) => i % Math.ceil(11 / lane) || pen.fillText(`core ${core}`, 0, i * lane));

  const plain = pen.getImageData(0, 0, canvas.width, canvas.height);
  const readout = element('p', 'readout links');
  readout.setAttribute('aria-live', 'polite');
  const idOf = (task) => taskId(run, device, task.core, origin + task.start);
  let selected;
  addressListeners.push(() => {
    const id = chosen('task');
    selected = id ? tasks.find((task) => idOf(task) === id) : undefined;
    pen.putImageData(plain, 0, 0);
    if (!selected) return readout.replaceChildren('Click a task, or step through the worst with the arrow keys.');
    const [x, y, across, down] = boxOf(selected);
    pen.strokeRect(x - 2, y - 1, across + 4, down + 2);
    const cause = selected.cause && causeNumber(data, run, selected.cause);
    return readout.replaceChildren(`Core ${selected.core}, from tick ${grouped(selected.start)} for ${grouped(selected.length)}: ${MARKS[selected.mark].words} `,
                                   link('its rows', { task: id, go: 'rows' }), cause ? causeLink(cause) : '');
  });
  canvas.addEventListener('click', (event) => {
    const [x, y] = shareOfPointer(event, canvas);
    const distance = (task) => Math.max(boxOf(task)[0] - x * width, x * width - boxOf(task)[0] - boxOf(task)[2], 0) - task.mark / 2;
    const [nearest] = tasks.filter(({ core }) => core === cores[Math.floor(y * canvas.height / lane)]).sort((a, b) => distance(a) - distance(b));
    choose({ task: nearest && distance(nearest) < 8 ? idOf(nearest) : '' });
  });
  const worstFirst = [...tasks].sort((a, b) => b.mark - a.mark || a.start - b.start);
  const step = (by) => () => choose({ task: idOf(worstFirst[Math.max(Math.min(worstFirst.indexOf(selected) + by, tasks.length - 1), 0)]) });
  canvas.tabIndex = 0;
  onKeys(canvas, { ArrowRight: step(1), ArrowLeft: step(-1) });
  const chart = figure(`${captionOf(data, run)}${device ? `device ${device}, ` : ''}${grouped(tasks.length)} tasks over ` +
                       `${grouped(end)} ticks${omitted ? `; ${grouped(omitted)} more left out` : ''}`, canvas, readout);
  chart.className = 'wide';
  return chart;
}
