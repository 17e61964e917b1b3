"""From a request body to a text or a Conversation, one module a dialect."""
