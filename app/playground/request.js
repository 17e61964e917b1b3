// From the input to the JSON that is sent.
//
// A pasted body is parsed only to look at it. Writing it out again would reorder keys such as "2" and "1"
// and round numbers such as 1.0, and both change the count.

import { FORMS, dialectOf, resemblesBody } from "./forms.js";
import { brokenJson } from "./problems.js";

// Returns the request's form, its JSON as text, and that JSON parsed.
export function readRequest({ text, images, chosenForm }) {
  const pasted = !chosenForm || chosenForm.isBody ? readBody(text, chosenForm) : null;
  if (pasted) return pasted;
  const form = chosenForm ?? (images.length ? FORMS.message : FORMS.text);
  const fields = form === FORMS.text ? { text } : { messages: [userMessage(text, images)] };
  return { form, json: JSON.stringify(fields), fields };
}

// The additions go last, since the server takes the last of two equal keys.
export function bodyWith({ json, fields }, wanted) {
  const additions = Object.entries(wanted)
    .filter(([name, value]) => fields[name] !== value)
    .map(([name, value]) => `"${name}":${JSON.stringify(value)}`);
  if (!additions.length) return json;
  return `${json.slice(0, -1).trimEnd()}${Object.keys(fields).length ? "," : ""}${additions.join(",")}}`;
}

function readBody(text, chosenForm) {
  const json = text.trim(); // A byte-order mark goes too.
  let fields;
  try {
    if (!json.startsWith("{")) throw new SyntaxError("A request body starts with {");
    // With the leading blank lines, an error's line number is the box's.
    fields = JSON.parse(text.replace(/^\uFEFF/, "").trimEnd());
  } catch (error) {
    if (chosenForm || resemblesBody(json)) throw brokenJson(error.message);
    return null;
  }
  const form = chosenForm ?? dialectOf(fields);
  return form && { form, json, fields };
}

function userMessage(text, images) {
  const imageParts = images.map(({ url }) => ({ type: "image_url", image_url: { url } }));
  return { role: "user", content: images.length ? [{ type: "text", text }, ...imageParts] : text };
}
