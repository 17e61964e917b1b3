// Every way to get no count, in words that say what to do.

export class Problem extends Error {
  constructor(title, advice, detail = "") {
    super(title);
    this.advice = advice;
    this.detail = detail; // Another program's words, which may quote the input.
  }
}

// One that may go away with no change to the input.
export class PassingProblem extends Problem {}

export class NoAnswer extends PassingProblem {}

export class BadRequest extends Problem {}

export const wrongKey = () =>
  new Problem("The API key was not accepted", "Check the key, or ask whoever runs this server for one.");

export const unreachable = () =>
  new NoAnswer("The server did not answer", "Check that it is running and that you are connected.");

export const tooLarge = (detail) =>
  new Problem("The input is too large", "Split it, and count each part by itself.", detail);

export const cannotFit = (detail) =>
  new Problem("It cannot be made to fit", "Allow more tokens, or more ways to make it fit.", detail);

export const brokenJson = (detail) =>
  new Problem("The request body is not valid JSON", "Correct it, or set “Read as” to “Plain text”.", detail);

export const unreadableFile = (name) =>
  new Problem("This file cannot be read", "Choose an image, or UTF-8 text, plain or in a whole gzip.", name);

export const severalTexts = () =>
  new Problem(
    "The page takes one text file at a time",
    "Choose one, or count many at once with `tokencount count`.",
  );

// `error` is absent where a proxy answered in the server's place. `fileNames` are those of images, by path.
export function refusal(status, error, { model, fileNames } = {}) {
  const message = error?.message ?? `HTTP status ${status}`;
  const detail = message.replace(/^[^:]+/, (path) => fileNames?.get(path) ?? path);
  if (status === 401) return wrongKey();
  if (status === 413) return tooLarge(detail);
  if (status === 503 && error) {
    return new PassingProblem(
      `${model} has no usable files on this server`,
      `Choose another model, or have \`tokencount pull ${model}\` run on the server.`,
    );
  }
  if (status === 400 || status === 422) {
    return new BadRequest("This request cannot be counted", "Check it, “Read as” and the model.", detail);
  }
  return new PassingProblem("The server failed", "If it goes on, tell whoever runs the server.", detail);
}
