// The server's notes, in plain words.

const WORDS = {
  "omitted:document": "A PDF or other document that is not plain text is left out.",
  "omitted:tool": "A tool that the provider runs, such as web search, is left out.",
  "omitted:arguments": "A tool call’s arguments are not a JSON object, so they are left out.",
  "omitted:audio": "Audio is left out.",
  "omitted:file": "An attached file is left out.",
  "omitted:block": "A block that open models cannot read, such as a provider’s tool result, is left out.",
  "estimated:tool": "A custom tool is estimated as a function with one string argument.",
  "estimated:image": "An image known only by URL or file id is estimated at 1,024 tokens.",
};

export const inPlainWords = (note) => WORDS[note] ?? note;
