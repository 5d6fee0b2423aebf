"""Trying what the bot assumes of Slack, with samples that are removed afterwards."""
