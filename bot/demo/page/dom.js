// Building elements. Strings always become text, never markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return fill(document.createElement(name), { class: classes.join(" ") || null, ...attributes }, children);
}

export const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const byId = (id) => document.getElementById(id);

const drawn = new WeakMap();

// Makes a parent's children match a list. Only what has changed is drawn again,
// so that focus and half-typed text survive each update.
export function sync(parent, items, keyOf, draw, versionOf = JSON.stringify) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  for (const item of items) {
    const [key, version] = [keyOf(item), versionOf(item)];
    const old = before.get(key);
    const node = old?.version === version ? old.node : draw(item, drawn.has(parent));
    if (old && old.node !== node) {
      const hadFocus = old.node.contains(document.activeElement);
      old.node.replaceWith(node);
      if (hadFocus) node.focus({ preventScroll: true });
    }
    after.set(key, { version, node });
  }
  for (const [key, { node }] of before) if (!after.has(key)) node.remove();
  [...after.values()].forEach(({ node }, index) => {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
  drawn.set(parent, after);
  return (key) => after.get(key).node;
}
