"""Logged conversations as tests of the model's choices."""
