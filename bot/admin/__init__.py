"""What slash commands, App Home and the command line ask about the bot."""
