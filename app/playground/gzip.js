// Unpacks a gzip, also one of several members, as appending to a log or `cat a.gz b.gz` makes.
//
// A browser unpacks exactly one member, and does not say where it ends. So a member is taken to end at the
// first opening of another up to which it unpacks.

const OPENING = [0x1f, 0x8b, 0x08];
const SLICE_BYTES = 16_384;

export const opensMember = (bytes, at) => OPENING.every((byte, index) => bytes[at + index] === byte);

// It stops once it has more than `limit` bytes.
export async function unpack(bytes, limit) {
  const members = [];
  let [start, size] = [0, 0];
  for (const end of possibleEnds(bytes)) {
    try {
      members.push(await unpackMember(bytes.subarray(start, end), limit - size));
    } catch (error) {
      if (end === bytes.length) throw error;
      continue; // Packed data may look like an opening.
    }
    [start, size] = [end, size + members.at(-1).size];
    if (size > limit) break;
  }
  return new Uint8Array(await new Blob(members.flatMap(({ chunks }) => chunks)).arrayBuffer());
}

function* possibleEnds(bytes) {
  for (let at = 0; (at = bytes.indexOf(OPENING[0], at + 1)) > 0; ) {
    if (opensMember(bytes, at)) yield at;
  }
  yield bytes.length;
}

async function unpackMember(bytes, limit) {
  const reader = slicesOf(bytes).pipeThrough(new DecompressionStream("gzip")).getReader();
  const chunks = [];
  let size = 0;
  while (size <= limit) {
    const { done, value } = await reader.read();
    if (done) break;
    chunks.push(value);
    size += value.length;
  }
  return { chunks, size };
}

// The browser unpacks all that it is given at once, and that may grow a thousandfold.
function slicesOf(bytes) {
  let at = 0;
  return new ReadableStream({
    pull(stream) {
      stream.enqueue(bytes.subarray(at, at + SLICE_BYTES));
      at += SLICE_BYTES;
      if (at >= bytes.length) stream.close();
    },
  });
}
