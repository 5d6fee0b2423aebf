"""Sending what is queued for Slack, and showing progress."""
