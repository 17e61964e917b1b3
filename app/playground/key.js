// The API key, kept for this tab only.

import { byId } from "./dom.js";

const NAME = "tokencount-key";
const field = byId("key");

export const currentKey = () => field.value.trim();

export function setUpKey(onChange) {
  field.value = withStorage((storage) => storage.getItem(NAME)) ?? "";
  field.addEventListener("input", () => {
    withStorage((storage) => storage.setItem(NAME, currentKey()));
    onChange();
  });
  if (!currentKey()) field.focus();
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Browsers that block site data throw. The key then lasts until a reload.
  }
}
