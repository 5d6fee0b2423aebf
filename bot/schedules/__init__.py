"""Schedules: questions and calls that a cron line sets off, in the name of their owner."""
