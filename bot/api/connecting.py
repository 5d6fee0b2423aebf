"""What a person types to connect each common agent."""

import json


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
        "Cursor, in ~/.cursor/mcp.json": json.dumps({"mcpServers": cursor}),
        "A script": f"export ASKFIRST_URL={url} ASKFIRST_TOKEN={token}",
    }
