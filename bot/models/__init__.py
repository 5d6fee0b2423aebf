"""The model protocol, and one adapter for each provider."""
