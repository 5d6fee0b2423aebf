"""`askfirst doctor --live`: posts samples to a real Slack channel, and then removes them."""
