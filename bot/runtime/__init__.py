"""Background jobs, logging, metrics and health checks."""
