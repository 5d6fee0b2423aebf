"""The loop, its history and its prompt. Start with `loop`."""
