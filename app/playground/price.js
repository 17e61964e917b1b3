// The price per million tokens, and what a count costs at it.

import { byId } from "./dom.js";
import { dollars } from "./format.js";
import { keepField } from "./storage.js";

const DECIMAL = /^(\d+[.,]?\d*|[.,]\d+)$/;
const MAY_BE_THOUSANDS = /^[1-9]\d{0,2},\d{3}$/;

const field = byId("price");

const typed = () => field.value.replace("$", "").trim();

// Null while there is no price.
export const costOf = (tokens) =>
  typed() && !complaint() ? dollars((tokens * Number(typed().replace(",", "."))) / 1e6) : null;

export function setUpPrice(onChange) {
  function check() {
    byId("price-problem").textContent = complaint();
    field.ariaInvalid = Boolean(complaint());
  }
  keepField(field, () => {
    check();
    onChange();
  });
  check();
}

function complaint() {
  const price = typed();
  if (MAY_BE_THOUSANDS.test(price)) return `Write ${price.replace(",", ".")} or ${price.replace(",", "")}.`;
  return !price || DECIMAL.test(price) ? "" : "Write a price such as 0.5.";
}
