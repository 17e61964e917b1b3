// Shows a long list a page at a time, so that the document stays small whatever the input.

import { button, element } from "./dom.js";

// `draw(items, first)` shows a page; `describe(first, end)` names it. Returns the function that sets the list.
export function createPager(container, { size, draw, describe }) {
  let items = [];
  let first = 0;
  const label = element("span", { className: "hint" });
  const previous = button("Previous", () => turnTo(first - size));
  const next = button("Next", () => turnTo(first + size));
  container.append(label, previous, next);

  function show(start) {
    first = start;
    const end = Math.min(first + size, items.length);
    container.hidden = items.length <= size;
    if (!container.hidden) label.textContent = describe(first, end);
    // A button that became `disabled` would drop the keyboard's focus.
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = end === items.length;
    draw(items.slice(first, end), first);
  }

  function turnTo(start) {
    if (start < 0 || start >= items.length) return;
    show(start);
    container.parentElement.querySelector(".scroller").scrollTop = 0;
  }

  return (list) => {
    items = list;
    show(first < items.length ? first : 0);
  };
}
