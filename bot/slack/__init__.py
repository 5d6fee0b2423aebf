"""Slack. In: events, clicks and commands. Out: cards, forms, text and delivery."""
