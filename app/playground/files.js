// Reads dropped, pasted and chosen files.

import { opensMember, unpack } from "./gzip.js";
import { Problem, severalTexts, tooLarge, unreadableFile } from "./problems.js";

// The server takes no larger body, and reading a file of gigabytes would end the tab.
const MAX_MEBIBYTES = 32;
const MAX_BYTES = MAX_MEBIBYTES * 2 ** 20;

const isImage = (file) => file.type.startsWith("image/") && file.type !== "image/svg+xml";

const overLimit = (names) => tooLarge(`${names}: over the limit of ${MAX_MEBIBYTES} MiB`);

// Returns the images, and the text if one file is not an image.
export async function readFiles(files) {
  const others = files.filter((file) => !isImage(file));
  if (others.length > 1) throw severalTexts();
  if (files.reduce((bytes, file) => bytes + file.size, 0) > MAX_BYTES) {
    throw overLimit(files.map((file) => file.name).join(", "));
  }
  return {
    images: await Promise.all(files.filter(isImage).map(readImage)),
    text: others.length ? await readText(others[0]) : null,
  };
}

function readImage(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, url: reader.result });
    reader.onerror = () => reject(unreadableFile(file.name));
    reader.readAsDataURL(file);
  });
}

async function readText(file) {
  try {
    const bytes = new Uint8Array(await file.arrayBuffer());
    const text = opensMember(bytes, 0) ? await unpack(bytes, MAX_BYTES) : bytes;
    if (text.length > MAX_BYTES) throw overLimit(`${file.name}, unpacked`);
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(text);
  } catch (error) {
    throw error instanceof Problem ? error : unreadableFile(file.name);
  }
}
