// Reads and sets the fields of a JSON object as text.
//
// Parsing it and writing it out again would reorder keys such as "2" and "1" and round numbers such as 1.0,
// and both change the count.

export function fieldText(json, name) {
  const { start, end } = fieldsOf(json).get(name);
  return json.slice(start, end).trim();
}

export const withFields = (json, wanted) => Object.entries(wanted).reduce(withField, json);

function withField(json, [name, value]) {
  const fields = fieldsOf(json);
  const written = JSON.stringify(value);
  if (fields.has(name)) {
    const { start, end } = fields.get(name);
    return json.slice(0, start) + json.slice(start, end).replace(/\S(.*\S)?/s, () => written) + json.slice(end);
  }
  return `${json.trimEnd().slice(0, -1).trimEnd()}${fields.size ? "," : ""}"${name}":${written}}`;
}

// Where each top-level value starts and ends. Of two equal keys the last counts, as on the server.
function fieldsOf(json) {
  const fields = new Map();
  const marks = /["{}[\],:]/g;
  let [depth, name, start] = [0, null, 0];
  for (let match; (match = marks.exec(json)); ) {
    const { 0: mark, index } = match;
    if (mark === '"') {
      marks.lastIndex = endOfString(json, index);
      name ??= JSON.parse(json.slice(index, marks.lastIndex));
    } else if (depth === 1 && mark === ":") {
      start = index + 1;
    } else if (depth === 1 && name !== null && ",}".includes(mark)) {
      fields.set(name, { start, end: index });
      name = null;
    }
    depth += "{[".includes(mark) - "}]".includes(mark);
  }
  return fields;
}

function endOfString(json, opening) {
  let index = opening + 1;
  while (index < json.length && json[index] !== '"') index += json[index] === "\\" ? 2 : 1;
  return index + 1;
}
