'use strict';

// What the reader has chosen is kept after the # of the page's address, so that a link to it can be sent.
const addressListeners = [];

function chosen(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name) || '';
}

function addressOf(choices) {
  return `#${new URLSearchParams(Object.entries(choices).filter(([, value]) => value !== ''))}`;
}

// Changes some choices and keeps the others, without adding a step to the browser's history.
function choose(changes) {
  history.replaceState(null, '', addressOf({ ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes }));
  addressListeners.forEach((listener) => listener());
}

// Shows the element whose id is the choice `go`.
function followAddress() {
  addressListeners.forEach((listener) => listener());
  const target = document.getElementById(chosen('go'));
  if (!target) return;
  if (target.tagName === 'DETAILS') target.reveal();
  target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

// Replaces all choices.
function goTo(choices) {
  history.pushState(null, '', addressOf(choices));
  followAddress();
}

function link(text, choices) {
  const anchor = Object.assign(element('a', '', text), { href: addressOf(choices) });
  anchor.addEventListener('click', (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(choices);
  });
  return anchor;
}

function causeLink(number, text = `cause ${number}`) {
  return link(text, { go: `cause-${number}` });
}

window.addEventListener('hashchange', followAddress);
