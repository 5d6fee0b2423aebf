"""Reads uploaded CSV and xlsx files, and converts their rows to a tool's arguments."""
