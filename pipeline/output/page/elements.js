'use strict';

// Strings among the children become text nodes, so nothing from the inputs is ever read as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null && child !== undefined));
  return node;
}

function list(texts, className) {
  return texts.length ? element('ul', className, ...texts.map((text) => element('li', '', text))) : null;
}

function figure(caption, ...content) {
  return element('figure', '', element('figcaption', '', caption), ...content);
}

function grouped(number) {
  return number.toLocaleString('en-US');
}

function brief(number, digits = 3) {
  return String(Number(number.toPrecision(digits)));
}

function section(title, ...content) {
  return element('section', '', element('h2', '', title), ...content);
}

function leftOut(shown, all, what, where) {
  return shown < all ? element('p', 'faint left-out', `This page has ${grouped(shown)} of ${grouped(all)} ${what}. ${where}`) : null;
}

function captionOf(data, run) {
  return data.all_runs > 1 ? `${run.line[0]}: ` : '';
}

function swatch(colour) {
  const square = element('i');
  square.style.background = colour;
  return square;
}

function legend(entries) {
  return element('p', 'legend faint', ...entries.map(({ words, colour }) => element('span', '', swatch(colour), words)));
}

function canvasOf(width, height, className, label) {
  const canvas = element('canvas', className);
  Object.assign(canvas, { width, height });
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', label);
  return [canvas, canvas.getContext('2d')];
}

// From 0 to below 1, across and down.
function shareOfPointer(event, node) {
  const { left, top, width, height } = node.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height].map((share) => Math.max(Math.min(share, 0.9999), 0));
}

function onKeys(node, actions) {
  node.addEventListener('keydown', (event) => {
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  });
}
