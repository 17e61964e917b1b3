// The forms that an input may have. Those of request bodies go by the server's names for the dialects.

export const FORMS = {
  text: { label: "Plain text", path: "v1/tokenize" },
  message: { label: "User message", path: "v1/tokenize" },
  chat: { label: "Chat Completions", path: "v1/tokenize", isBody: true },
  anthropic: { label: "Anthropic Messages", path: "v1/messages/count_tokens", isBody: true },
  responses: { label: "OpenAI Responses", path: "v1/responses/input_tokens", isBody: true },
};
