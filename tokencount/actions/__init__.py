"""What a caller does with a count: fit a request, split a text, or find where two prompts part."""
