// Shows a long list a page at a time, so that the document stays small whatever the input.

import { button, element } from "./dom.js";
import { number } from "./format.js";

// `draw(first, end)` shows the items of a page.
export function createPager(container, { size, noun, draw }) {
  const scroller = container.parentElement.querySelector(".scroller");
  const label = element("span", { className: "hint" });
  const previous = button("Previous", () => first && turnTo(first - size));
  const next = button("Next", () => turnTo(first + size));
  container.append(label, previous, next);
  let [first, length] = [0, 0];

  function showPage() {
    const end = Math.min(first + size, length);
    container.hidden = length <= size;
    label.textContent = `${noun} ${number(first + 1)}–${number(end)} of ${number(length)}`;
    // A button that became `disabled` would drop the keyboard's focus.
    previous.ariaDisabled = first === 0;
    next.ariaDisabled = end === length;
    draw(first, end);
  }

  // A hidden box cannot be scrolled, and would come back where it was. One put in anew starts at the top.
  function rewind() {
    if (scroller.checkVisibility()) scroller.scrollTop = 0;
    else scroller.parentNode.insertBefore(scroller, scroller.nextSibling);
  }

  // A page may start at any item.
  function turnTo(index) {
    if (index >= length) return;
    first = Math.max(index, 0);
    rewind();
    showPage();
  }

  // A list that is not new stays on its page.
  function show(items, isNew) {
    length = items;
    if (isNew || first >= length) {
      first = 0;
      rewind();
    }
    showPage();
  }

  return { show, turnTo };
}
