// Buttons that copy a text, and say so.

import { isBusy } from "./output.js";

const FEEDBACK_MILLISECONDS = 2000;

export function copyOnClick(trigger, getText) {
  const label = trigger.textContent;
  let timer;
  trigger.addEventListener("click", async () => {
    if (isBusy()) return;
    trigger.textContent = (await copy(getText())) ? "Copied" : "Copying is blocked";
    clearTimeout(timer);
    timer = setTimeout(() => (trigger.textContent = label), FEEDBACK_MILLISECONDS);
  });
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return copyByEvent(text); // Pages served over plain http have no `navigator.clipboard`.
  }
}

function copyByEvent(text) {
  function supply(event) {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", supply);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return isCopied;
}
