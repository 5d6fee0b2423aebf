"""An example shop, on its own seeded SQLite file."""
