"""A local Slack that refuses what the real one is known to refuse."""
