"""How each rival is started. A peer has an environment of its own, made at its first use.

They are kept in `.venv/peers`, or in the folder that ASKFIRST_BENCH_PEERS names.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CONTENDERS = Path(__file__).resolve().with_name("contenders")
FOLDER = Path(os.environ.get("ASKFIRST_BENCH_PEERS") or Path(sys.prefix, "peers")).resolve()
PEERS = {"pydantic-ai": "on_pydantic_ai.py", "adk": "on_adk.py", "langchain": "on_langchain.py"}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "OTEL_SDK_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
}


def command(name):
    if name == "bare":
        return sys.executable, CONTENDERS / "bare.py"
    return python_of(name), CONTENDERS / PEERS[name]


def python_of(peer):
    python = FOLDER / peer / "bin" / "python"
    if not python.exists():
        print(f"Installing {peer} in {FOLDER / peer}", file=sys.stderr)
        pins = CONTENDERS / "pins" / f"{peer}.txt"
        try:
            subprocess.run([sys.executable, "-m", "venv", FOLDER / peer], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        except BaseException:
            shutil.rmtree(FOLDER / peer, ignore_errors=True)  # half of one would pass for whole
            raise
    return python
