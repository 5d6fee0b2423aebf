"""Where a write's values came from: names for its ids, and marks for what may be planted."""
