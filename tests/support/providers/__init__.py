"""Stand-ins for the models' APIs, all scripted and read in the same way."""
