"""Administration and reports, shared by slash commands, App Home and the command line."""
