// Small helpers for the document. Text only ever goes in as text.

export const element = (id) => document.getElementById(id);

export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
  }
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
  return node;
}

// A new last child of `parent`, which is SVG if the parent is.
export function add(parent, tag, attributes = {}, text = "") {
  const child = document.createElementNS(parent.namespaceURI, tag);
  return parent.appendChild(setText(setAttributes(child, attributes), text));
}

// Returns a function that asks for one call of `draw` at the display's next frame. A hidden tab has none.
export function onDemand(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

export const now = () => performance.now() / 1000;
export const fetchJson = async (name) => (await fetch(new URL(name, import.meta.url))).json();
