"""An MCP server with no SDK, which misbehaves in the ways that its arguments name.

Its tool `answer` replies with the JSON-RPC members that it is called with. Each process that it
starts adds its id to the file `pids`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

ANYTHING = {"type": "object", "additionalProperties": True}
TOOLS = [
    *({"name": name, "inputSchema": ANYTHING} for name in ("answer", "die", "freeze")),
    {"name": "untyped", "inputSchema": {}},
    {"name": "research", "inputSchema": ANYTHING, "execution": {"taskSupport": "required"}},
]


def reply_to(request):
    match request["method"]:
        case "initialize":
            info = {"name": "raw", "version": "1"}
            result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info}
            return {"result": result}
        case "tools/list":
            return {"result": {"tools": TOOLS}}
        case "tools/call":
            return request["params"]["arguments"]
    return {"error": {"code": -32601, "message": "Method not found"}}


def note_pid(pid):
    with Path("pids").open("a") as file:
        file.write(f"{pid}\n")


def main(habits):
    if "ignores-sigterm" in habits:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note_pid(os.getpid())
    if "leaves-a-child" in habits:
        note_pid(subprocess.Popen(["sleep", "300"]).pid)
    if "chatters" in habits:
        print("Listening on standard input", flush=True)
    for request in map(json.loads, sys.stdin):
        tool = request.get("params", {}).get("name")
        if tool == "die" or ("fragile" in habits and request["method"] == "server/discover"):
            os._exit(3)
        if tool == "freeze":
            time.sleep(300)
        if "ignores-new-methods" in habits and request["method"] == "server/discover":
            continue
        if "id" in request and "never-answers" not in habits:
            line = json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply_to(request)})
            print(line.replace("<half>", r"\ud83d") if "cuts-emoji" in habits else line, flush=True)
    if "ignores-sigterm" in habits:
        time.sleep(300)


if __name__ == "__main__":
    main(sys.argv[1:])
