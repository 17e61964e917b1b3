"""From a conversation to a count. Nothing here knows of HTTP or uses the network."""
