// "Copy as curl".

import { byId } from "./dom.js";
import { bodyWith } from "./request.js";

const FEEDBACK_MILLISECONDS = 2000;

// `counted()` gives the request and the model of the count on show.
export function setUpCurl(counted) {
  const trigger = byId("curl");
  const label = trigger.textContent;
  let timer;
  trigger.addEventListener("click", async () => {
    trigger.textContent = (await copy(command(counted()))) ? "Copied" : "Copying is blocked";
    clearTimeout(timer);
    timer = setTimeout(() => (trigger.textContent = label), FEEDBACK_MILLISECONDS);
  });
}

// A quoted here-document expands nothing and, unlike an argument, has no size limit.
// No line of valid JSON can be the bare word that ends it.
function command({ request, model }) {
  const url = new URL(request.form.path, location.href).href;
  return [
    `curl '${url.replaceAll("'", "%27")}' \\`,
    '  -H "Authorization: Bearer $TOKENCOUNT_API_KEY" \\',
    "  -H 'Content-Type: application/json' \\",
    "  --data-binary @- <<'JSON'",
    bodyWith(request, { model }),
    "JSON",
    "",
  ].join("\n");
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
