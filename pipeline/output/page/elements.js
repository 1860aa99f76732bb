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

function brief(number) {
  return String(Number(number.toPrecision(3)));
}
