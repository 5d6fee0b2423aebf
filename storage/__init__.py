"""The bot's own database: one module for each kind of record."""
