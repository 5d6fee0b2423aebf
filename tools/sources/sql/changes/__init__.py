"""Writes: predicting their rows, running and checking them, and undoing them.

Start with `tool.py`.
"""
