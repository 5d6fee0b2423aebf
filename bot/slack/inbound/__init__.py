"""Receiving messages, clicks and forms from Slack."""
