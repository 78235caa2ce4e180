// Builds elements. All text enters the page here, and only as text.

// Control characters but tab and newline, and the marks that reorder text.
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const COLOURS = /\x1b\[[0-9;]*[mK]/g;

export const plain = (text) => String(text).replace(COLOURS, "").replaceAll("\r\n", "\n").replace(UNSAFE, "\ufffd");

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : plain(child))));
  return element;
}

function build(create, name, given, children) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  const hasOptions = given?.constructor === Object;
  for (const [key, value] of Object.entries(hasOptions ? given : {})) {
    if (value === undefined || value === null || value === false) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else element.setAttribute(key, value === true ? "" : plain(value));
  }
  element.classList.add(...classes);
  return fill(element, hasOptions ? null : given, children);
}

/** As in h("a.brand", {href: "#/"}, "Doggedly"). */
export const h = (name, given, ...children) => build((tag) => document.createElement(tag), name, given, children);

export const svg = (name, given, ...children) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, given, children);

const drawn = new WeakMap();

/** Draws again only if the data changed, and keeps the focus on the element with the same data-key. */
export function update(element, data, draw) {
  const state = JSON.stringify(data);
  if (drawn.get(element) === state) return false;
  drawn.set(element, state);
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, draw());
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return true;
}

/** Keeps the elements whose key is still there, with whatever was typed or opened in them. */
export function keep(element, items, keyOf, draw) {
  const wanted = new Set(items.map((item) => plain(keyOf(item))));
  for (const child of [...element.children]) if (!wanted.has(child.dataset.id)) child.remove();
  items.forEach((item, index) => {
    const id = plain(keyOf(item));
    if (element.children[index]?.dataset.id === id) return;
    const child = [...element.children].find((each) => each.dataset.id === id) ?? draw(item);
    child.dataset.id = id;
    element.insertBefore(child, element.children[index] ?? null);
  });
}

/** Plain words, with `code` set apart. */
export const prose = (text) =>
  text.split(/`([^`\n]{1,200})`/).map((part, index) => (index % 2 ? h("code", part) : part));

/** Draws the server's nodes. Each is a text, or a list with an element's name and then what `h` takes. */
export const rich = (nodes) => nodes.map((node) => (Array.isArray(node) ? h(node[0], ...rich(node.slice(1))) : node));

export const heading = (text) => h("header.subhead", h("h2", text));

export const empty = (title, hint) => h("div.empty", h("strong", title), hint && h("p", prose(hint)));

let toastTimer;

export function toast(text, tone = "plain") {
  const element = document.getElementById("toast");
  fill(element, h("p", { class: tone }, prose(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), tone === "bad" ? 10000 : 5000);
}
