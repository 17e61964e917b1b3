// The count, its cost, its share of the context window and its notes.

import { byId, listItems, setShare } from "./dom.js";
import { amountOf, dollars, number, percent, plural, shareOf } from "./format.js";
import { inPlainWords } from "./notes.js";

const price = byId("price");
let counted = 0;

export function showSummary({ model, tokens, notes, context_window: windowSize }, form) {
  counted = tokens;
  byId("count").textContent = number(tokens);
  byId("unit").textContent = plural(tokens, "token");
  byId("counted").textContent = `${form.label} on ${model}`;
  byId("window").textContent = describeWindow(tokens, windowSize);
  byId("window").classList.toggle("over", shareOf(tokens, windowSize) > 1);
  setShare(byId("window-bar"), shareOf(tokens, windowSize)).hidden = !windowSize;
  byId("notes").replaceChildren(...listItems(notes.map(inPlainWords)));
  showCost();
}

export function setUpSummary() {
  price.addEventListener("input", showCost);
}

function describeWindow(tokens, size) {
  if (!size) return "This model’s context window is not known.";
  const name = `the ${number(size)}-token context window`;
  return tokens > size
    ? `Too long: ${amountOf(tokens - size, "token")} over ${name}`
    : `${percent(tokens / size)} of ${name}, ${number(size - tokens)} left`;
}

function showCost() {
  byId("cost").value = price.valueAsNumber >= 0 ? dollars((counted * price.valueAsNumber) / 1e6) : "–";
}
