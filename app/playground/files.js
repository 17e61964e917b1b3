// Reads dropped, pasted and chosen files.

import { severalTexts, tooLarge, unreadableFile } from "./problems.js";

// The server takes no larger body, and reading a file of gigabytes would end the tab.
const MAX_MEBIBYTES = 32;

const isImage = (file) => file.type.startsWith("image/") && file.type !== "image/svg+xml";

// Returns the images, and the text if one file is not an image.
export async function readFiles(files) {
  const others = files.filter((file) => !isImage(file));
  if (others.length > 1) throw severalTexts();
  if (files.reduce((bytes, file) => bytes + file.size, 0) > MAX_MEBIBYTES * 2 ** 20) {
    throw tooLarge(`${files.map((file) => file.name).join(", ")}: over the limit of ${MAX_MEBIBYTES} MiB`);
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
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await file.arrayBuffer());
  } catch {
    throw unreadableFile(file.name);
  }
}
