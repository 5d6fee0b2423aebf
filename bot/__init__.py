"""The bot: everything between a Slack message and a tool."""
