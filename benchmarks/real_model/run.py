"""`make real-model`: an unscripted model drives the whole bot. See docs/real-model.md."""

import argparse
import asyncio
import json
import logging
import sys
import tempfile
from contextlib import AsyncExitStack
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "support"))

import findings
import structlog
import yaml
from server import Recorder, llama_server
from session import Session

from askfirst.bot.evals.cases import Case

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


def cases():
    """Each with its group."""
    for file in sorted((ROOT / "examples" / "evals").glob("*.yaml")):
        for each in yaml.safe_load_all(file.read_text("utf-8")):
            yield "eval cases", Case.model_validate(each)
    for each in yaml.safe_load_all((HERE / "requests.yaml").read_text("utf-8")):
        yield each["name"].split()[0], Case.model_validate(each)


async def main(options):
    chosen = [
        (group, case)
        for group, case in cases()
        if not options.only or {group, case.name} & options.only
    ]
    if not chosen:
        sys.exit("No case or group has that name.")
    options.output.mkdir(parents=True, exist_ok=True)
    results = []
    async with AsyncExitStack() as stack:
        url = options.model
        if not url.startswith(("http://", "https://")):
            server = llama_server(Path(url), options.template, options.output / "server.log")
            url = await stack.enter_async_context(server)
        recorder = Recorder(url, options.output / "replies")
        await stack.enter_async_context(recorder.serving())
        name = options.name or await recorder.first_model()
        transcript = stack.enter_context((options.output / "transcript.jsonl").open("w"))
        for group, case in chosen:
            with tempfile.TemporaryDirectory() as folder:
                async with Session(Path(folder), recorder) as session:
                    turns = await session.play(case, name)
            if recorder.failure:
                sys.exit(f"The server failed: {recorder.failure}. Run this again to resume.")
            for turn in turns:
                found = findings.of(turn)
                results.append((group, turn, found))
                line = {"case": case.name, "findings": found} | asdict(turn)
                print(json.dumps(line, ensure_ascii=False), file=transcript, flush=True)
                print(f"{case.name}: {'right' if turn.is_right else 'wrong'}", *found, sep="; ")
            sys.stdout.flush()
    print(f"\n{name}\n\n{findings.tables(results)}")
    return any(finding in findings.FAILURES for _, _, found in results for finding in found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a GGUF file, or a server's address, ending in /v1")
    parser.add_argument("--name", help="the model's name; by default the server's first")
    parser.add_argument("--template", type=Path, help="a chat template, for a GGUF file")
    parser.add_argument("--only", type=lambda text: set(text.split(",")), help="cases or groups")
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "real-model")
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    sys.exit(asyncio.run(main(parser.parse_args())))
