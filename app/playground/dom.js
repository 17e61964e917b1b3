// Every node is made here, from strings that become text nodes, so that no text is ever read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const button = (label, onclick, className = "") =>
  element("button", { type: "button", onclick, className }, label);

export const listItems = (texts) => texts.map((text) => element("li", {}, text));

// Words between backticks are code, as in the server's messages.
export const withCode = (text) =>
  text.split("`").map((words, index) => (index % 2 ? element("code", {}, words) : words));

// The policy forbids style attributes, but not styles that a script sets.
export function setShare(node, share) {
  node.style.setProperty("--share", Math.min(share, 1));
  return node;
}

// A narrow screen may break a path after a dot, and nowhere else.
export const pathNode = (path) =>
  element("code", { className: "path" }, ...path.split(/(?<=\.)/).flatMap((step) => [step, element("wbr")]));

// If `redraw` replaces the button that has the focus, the one that takes its place gets it.
export function keepingFocus(container, redraw) {
  const buttons = () => [...container.querySelectorAll("button")];
  const index = buttons().indexOf(document.activeElement);
  redraw();
  if (index >= 0) (buttons()[index] ?? buttons().at(-1))?.focus({ preventScroll: true });
}
