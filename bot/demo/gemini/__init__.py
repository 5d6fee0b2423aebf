"""A local Gemini API that refuses what the real one is known to refuse."""
