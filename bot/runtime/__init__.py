"""Waking work, and the process's log."""
