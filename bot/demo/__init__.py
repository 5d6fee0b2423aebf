"""The demo, and the two stand-in services that it shares with the tests."""
