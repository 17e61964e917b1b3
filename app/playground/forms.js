// The forms that an input may have, and how to tell them apart.

export const FORMS = {
  text: { label: "Plain text", path: "v1/tokenize" },
  message: { label: "User message", path: "v1/tokenize" },
  chat: { label: "Chat Completions", path: "v1/tokenize", isBody: true },
  anthropic: { label: "Anthropic Messages", path: "v1/messages/count_tokens", isBody: true },
  responses: { label: "OpenAI Responses", path: "v1/responses/input_tokens", isBody: true },
};

const ANTHROPIC_FIELDS = ["system", "stop_sequences", "mcp_servers", "output_config", "anthropic_version"];
const ANTHROPIC_BLOCK = /^(image|document|search_result|compaction|container_upload)$|tool_(use|result)$/;
const CHAT_BLOCK = /^(image_url|input_audio|audio_url|file)$/;

// Whether a text that does not parse was meant to be a request.
export const resemblesBody = (text) =>
  /^\s*\{/.test(text) && /["'](model|messages|input|instructions)["']\s*:/.test(text);

// The dialect of a parsed object, or null if it is some other JSON.
export function dialectOf(body) {
  if (body.messages != null) return isAnthropic(body) ? FORMS.anthropic : FORMS.chat;
  if ((body.input ?? body.instructions ?? body.previous_response_id) != null) return FORMS.responses;
  return body.model != null && body.text != null ? FORMS.chat : null;
}

// A body with the marks of neither counts the same as either.
function isAnthropic(body) {
  const messages = objectsIn(body.messages);
  const tools = objectsIn(body.tools);
  const blocks = messages.flatMap((message) => objectsIn(message.content));
  const hasBlock = (pattern) => blocks.some(({ type }) => typeof type === "string" && pattern.test(type));
  const hasChatMarks =
    messages.some((message) => message.role === "tool" || message.tool_calls) ||
    tools.some((tool) => tool.function) ||
    hasBlock(CHAT_BLOCK);
  const hasAnthropicMarks =
    ANTHROPIC_FIELDS.some((field) => body[field] != null) ||
    tools.some((tool) => tool.name) ||
    hasBlock(ANTHROPIC_BLOCK);
  return hasAnthropicMarks && !hasChatMarks;
}

const objectsIn = (list) => (Array.isArray(list) ? list.filter((item) => item instanceof Object) : []);
