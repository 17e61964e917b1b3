// The API key.

import { byId } from "./dom.js";
import { keepField } from "./storage.js";

const field = byId("key");

export const currentKey = () => field.value.trim();

export function setUpKey(onChange) {
  keepField(field, onChange);
  if (!currentKey()) field.focus();
}
