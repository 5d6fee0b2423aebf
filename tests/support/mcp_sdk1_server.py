"""An MCP server on the 1.x SDK, run from that SDK's own venv. It takes a transport and a port."""

import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP, Image

transport, port = sys.argv[1:] or ("stdio", "0")
server = FastMCP("old", port=int(port), log_level="CRITICAL")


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


server.run(transport)
