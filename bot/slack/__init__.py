"""Receives Slack's events, clicks and commands, and sends it cards, forms and answers."""
