"""Tables as people save them, and their cells as a tool's arguments."""
