"""OAuth client credentials, for any source."""
