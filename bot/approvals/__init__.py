"""The gate, rules, votes and execution. Start with `gate`."""
