"""Task entries: the user's own, an LLM's and the bank's."""
