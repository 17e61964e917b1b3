// The textarea, and the text that it stands for. The two differ where a textarea would change or choke on it.

import { byId } from "./dom.js";
import { number } from "./format.js";

// Beyond these, laying out a textarea stalls the page on every key. A line that mixes fonts is slowest.
const MAX_EDITABLE = 500_000;
const MAX_NON_ASCII_LINE = 20_000;
const PREVIEW = 10_000;
const BYTE_ORDER_MARK = "\uFEFF";

const box = byId("source");
let original = ""; // The text last pasted or loaded, with its own line ends.

const isTooLongToEdit = (text) =>
  text.length > MAX_EDITABLE ||
  text.split("\n").some((line) => line.length > MAX_NON_ASCII_LINE && /\P{ASCII}/u.test(line));
const isUnedited = () => box.readOnly || box.value === original.replace(/\r\n?/g, "\n");
const wholeText = () => (isUnedited() ? original : box.value);

// A leading mark belongs to a file's encoding, and `tokencount count` leaves it out too.
export const currentText = () => wholeText().slice(wholeText().startsWith(BYTE_ORDER_MARK) ? 1 : 0);

export function setText(text) {
  original = text;
  box.readOnly = isTooLongToEdit(text);
  box.value = box.readOnly ? text.slice(0, PREVIEW) : text;
  box.setSelectionRange(0, 0);
  box.scrollTop = 0;
}

// Where what is counted differs from what the box shows. Line ends and marks do not matter to JSON.
export function textRemarks(isBody) {
  const lineEnds = isUnedited()
    ? "Counted with its own CR line ends. An edit here turns them into LF."
    : "The box turned CR line ends into LF, and they are counted as LF.";
  return [
    box.readOnly &&
      `All ${number(original.length)} characters are counted. That is too many to edit here, so the box ` +
        "shows only the start. Paste over it, or clear it.",
    !isBody && original.includes("\r") && lineEnds,
    !isBody && wholeText().startsWith(BYTE_ORDER_MARK) && "The byte-order mark is not counted.",
  ].filter(Boolean);
}

export function setUpTextBox(onChange) {
  box.addEventListener("input", () => {
    if (!box.value) original = "";
    onChange();
  });
  box.addEventListener("paste", (event) => {
    const pasted = event.clipboardData.getData("text/plain");
    if (!pasted) return;
    const { value, selectionStart, selectionEnd, readOnly } = box;
    const text = readOnly ? pasted : value.slice(0, selectionStart) + pasted + value.slice(selectionEnd);
    if (readOnly || isTooLongToEdit(text)) {
      event.preventDefault();
      setText(text);
      onChange();
    } else if (pasted.includes("\r") || pasted === text) {
      original = text; // The browser does the pasting, so that undo works.
    }
  });
}
