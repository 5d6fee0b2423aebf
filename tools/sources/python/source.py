"""Running a Python file, and collecting its tools."""

import ast
import linecache
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from askfirst.tools.functions import in_thread
from askfirst.tools.registry import suggestion
from askfirst.tools.settings import decode_text
from askfirst.tools.sources.base import IS_RELOAD, Publish, Source
from askfirst.tools.sources.python.settings import PythonSettings
from askfirst.tools.tool import DefinitionError, Tool


class PythonSource(Source[PythonSettings]):
    settings_class = PythonSettings

    async def run(self, publish: Publish) -> None:
        path = self.settings.path
        # Last on the path, so the file can import its neighbours and they shadow no library.
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = await _load_on_thread(path, self.name) if IS_RELOAD.get() else None
        publish(tools_in(module or load_file(path, self.name)))


async def _load_on_thread(path: Path, source: str) -> ModuleType | None:
    """So that a slow file keeps nobody waiting. None for one that needs the loop's own thread."""
    with suppress(OSError, ValueError):
        text = decode_text(path.read_bytes())
        if "sqlite3" in text and "async def" in text:
            return None  # A connection that it opens could be used only on that thread.
    try:
        return await in_thread(load_file, path, source)
    except DefinitionError as error:
        if re.search("event loop|main thread", str(error.__context__)):
            return None
        raise


def load_file(path: Path, source: str) -> ModuleType:
    """Run a file as a new module, under a name that cannot collide with anything."""
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        close = suggestion(path.name, (other.name for other in path.parent.glob("*.py")))
        raise DefinitionError(
            f"Cannot read {path}: {error.strerror}. `path` is relative to the settings file.{close}"
        ) from None
    except ValueError as error:
        raise DefinitionError(f"{path}: {error}.") from None
    module = ModuleType(f"askfirst_source_{source}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    linecache.cache[str(path)] = (len(text), None, text.splitlines(keepends=True), str(path))
    try:
        tree = ast.parse(text, str(path))
        declared = _declared_tools(tree)
        exec(compile(tree, path, "exec", dont_inherit=True), module.__dict__)
        for name, line in declared.items():
            if not isinstance(getattr(module, name, None), Tool):
                problem = f"`{name}` is no longer a tool; put its tool decorator above any other"
                raise SyntaxError(problem, (None, line, 0, None))
    except (Exception, SystemExit) as error:
        raise DefinitionError(_explain(path, error)) from None
    return module


def tools_in(module: ModuleType) -> list[Tool]:
    tools = {id(value): value for value in vars(module).values() if isinstance(value, Tool)}
    if not tools:
        raise DefinitionError(
            f"{module.__file__} has no tools. Put @read_tool or @write_tool above a function."
        )
    return list(tools.values())


def _declared_tools(tree: ast.Module) -> dict[str, int]:
    """Each tool's line number. Refuses a later function that would silently replace a tool."""
    tools: dict[str, int] = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name in tools:
                problem = f"a tool called `{node.name}` is defined above; rename this function"
                raise SyntaxError(problem, (None, node.lineno, 0, None))
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if "read_tool" in decorators or "write_tool" in decorators:
                tools[node.name] = node.lineno
    return tools


def _explain(path: Path, error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        line = f", line {error.lineno}" if error.lineno else ""
        return f"{error.filename or path}{line}: {error.msg}."
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    where = f"{path}, line {lines[-1]}" if lines else str(path)
    if isinstance(error, DefinitionError):
        return f"{where}: {error}"
    fix = ""
    if isinstance(error, ModuleNotFoundError):
        fix = f" Install it beside askfirst, with `{sys.executable} -m pip install …`."
    elif isinstance(error, KeyError) and frames[-1].filename.endswith(("os.py", "<frozen os>")):
        fix = " Set that variable in the environment, or in .env."
    elif isinstance(error, ImportError) and error.name == "askfirst":
        fix = f" It offers: {', '.join(sys.modules['askfirst'].__all__)}."
    elif isinstance(error, NameError):
        fix = " Is an import missing?"
    return f"{where}: {type(error).__name__}: {str(error).rstrip('.')}.{fix}"
