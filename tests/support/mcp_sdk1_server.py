"""An MCP server on the 1.x SDK, run from that SDK's own venv. With a port it speaks HTTP."""

import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP, Image

server = FastMCP("old", port=int(sys.argv[1]) if sys.argv[1:] else 0, log_level="CRITICAL")


@server.tool()
def add_note(text: str) -> list[str]:
    """Add one note, and return all of them."""
    with Path("notes.txt").open("a") as file:
        file.write(f"{text}\n")
    return Path("notes.txt").read_text().splitlines()


@server.tool()
def miscount() -> int:
    """Add a note, and then return what the output schema does not allow."""
    add_note("counted")
    return "many"


@server.tool()
def photo() -> Image:
    """Return a picture."""
    return Image(data=bytes(30_000), format="png")


server.run("streamable-http" if sys.argv[1:] else "stdio")
