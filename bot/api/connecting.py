"""What a person types to connect each common agent."""

import json

from askfirst.language import Text


def lines(url: str, token: str) -> dict[str, str]:
    url, bearer = url.rstrip("/"), f"Bearer {token}"
    cursor = {"askfirst": {"url": f"{url}/mcp", "headers": {"Authorization": bearer}}}
    return {
        "Claude Code": (
            f'claude mcp add --transport http askfirst {url}/mcp --header "Authorization: {bearer}"'
        ),
        "Codex": (
            f"export ASKFIRST_TOKEN={token}; "
            f"codex mcp add askfirst --url {url}/mcp --bearer-token-env-var ASKFIRST_TOKEN"
        ),
        Text("{agent}, in {file}", agent="Cursor", file="~/.cursor/mcp.json"): json.dumps(
            {"mcpServers": cursor}
        ),
        Text("A script"): f"export ASKFIRST_URL={url} ASKFIRST_TOKEN={token}",
    }
