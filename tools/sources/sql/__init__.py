"""An operator's SQLite, PostgreSQL or MySQL database as tools."""
