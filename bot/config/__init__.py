"""Settings: what they mean, and reading them as people really save them."""
