"""The requests that Gemini refuses with HTTP 400. The messages are the API's own, where known."""

import base64
import binascii
import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from referencing.jsonschema import DRAFT202012

from askfirst.storage.records import Json

_PLACEHOLDERS = {"skip_thought_signature_validator", "context_engineering_is_the_way_to_go"}
_PART_KINDS = {"text", "functionCall", "functionResponse", "inlineData", "fileData"}
_MEDIA = re.compile(r"image/(png|jpeg|webp|heic|heif)|application/pdf|(text|audio|video)/.+")
_UNEXPLAINED = "Request contains an invalid argument."
_FREE_FORM = ("args", "response", "parametersJsonSchema", "parameters")


def camel_cased(value: Any) -> Any:
    """The API takes either casing for its own keys."""
    if isinstance(value, list):
        return [camel_cased(item) for item in value]
    if not isinstance(value, dict):
        return value
    renamed = {re.sub(r"_([a-z])", lambda m: m[1].upper(), k): v for k, v in value.items()}
    return {key: item if key in _FREE_FORM else camel_cased(item) for key, item in renamed.items()}


def declarations(body: Json) -> list[Json]:
    return [one for tool in body.get("tools", ()) for one in tool.get("functionDeclarations", ())]


def subschemas(schema: Any, depth: int = 1) -> Iterator[tuple[Json, int]]:
    """The schema and every schema in it, each with its depth."""
    if isinstance(schema, dict):
        yield schema, depth
        for inner in DRAFT202012.subresources_of(schema):
            yield from subschemas(inner, depth + 1)


def is_damaged(data: bytes) -> bool:
    """Whether it is empty, a PNG or PDF that was cut off, or a PDF with a password."""
    if re.match(rb"\x89PNG.{8}IHDR", data, re.S):
        return b"IEND" not in data
    if data.startswith(b"%PDF-") and b" obj" in data:
        return b"%%EOF" not in data or b"/Encrypt" in data
    return not data


def violations(body: Json, is_valid: Callable[[bytes], bool]) -> Iterator[str]:
    yield from _check_tools(body)
    contents = body.get("contents") or []
    if not contents:
        yield "contents is not specified"
    for content in contents:
        yield from _check_content(content)
    yield from _check_order(contents)
    yield from _check_signatures(contents, is_valid)


def _parts(content: Json, kind: str) -> list[Json]:
    return [part[kind] for part in content.get("parts") or () if kind in part]


def _check_tools(body: Json) -> Iterator[str]:
    names = [declaration.get("name", "") for declaration in declarations(body)]
    if len(names) > 512:
        yield "At most 512 function declarations can be specified."
    for index, declaration in enumerate(declarations(body)):
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.:-]{0,63}", names[index]):
            yield "Invalid function name"
        if names[index] in names[:index]:
            yield f"Duplicate function declaration found: {names[index]}"
        schema = declaration.get("parametersJsonSchema", {"type": "object"})
        if schema.get("type") != "object" or "$schema" in schema:
            yield "parameters_json_schema must describe an object"
        if '"$ref":' in json.dumps(schema) and "$defs" not in schema:
            yield "reference to undefined schema"
        yield from _check_schema(schema)
    if calling := body.get("toolConfig", {}).get("functionCallingConfig"):
        allowed = calling.get("allowedFunctionNames", [])
        if not names:
            yield "Function calling config is set without function_declarations."
        if allowed and (calling["mode"] not in ("ANY", "VALIDATED") or set(allowed) - set(names)):
            yield "allowed_function_names must be declared, and go with the mode ANY or VALIDATED"


def _check_schema(schema: Json) -> Iterator[str]:
    parts = list(subschemas(schema))
    if any(depth > 32 for _, depth in parts):
        yield "A FunctionDeclaration in the request exceeds the maximum allowed nesting depth."
    if any(value in ("", None) for part, _ in parts for value in part.get("enum", ())):
        yield "enum[0]: cannot be empty"
    if sum(part["maxItems"] for part, _ in parts if isinstance(part.get("maxItems"), int)) > 960:
        yield _UNEXPLAINED


def _check_content(content: Json) -> Iterator[str]:
    if content.get("role", "user") not in ("user", "model"):
        yield f"Role '{content['role']}' is not supported"
    if not content.get("parts"):
        yield "contents.parts must not be empty"
    if any(not _PART_KINDS & part.keys() for part in content.get("parts") or ()):
        yield "required oneof field 'data' must have one initialized field"
    for file in _parts(content, "inlineData"):
        if not _MEDIA.fullmatch(file["mimeType"]):
            yield f"Unsupported MIME type: {file['mimeType']}"
        elif is_damaged(_from_base64(file["data"])):
            yield _UNEXPLAINED if "pdf" in file["mimeType"] else "Unable to process input image."
    for result in _parts(content, "functionResponse"):
        if not isinstance(result.get("response"), dict):
            yield "Invalid value at 'function_response.response'"
        elif '"$ref":' in json.dumps(result["response"]):
            yield "The name does not match to a display_name in the function_response.parts"


def _check_order(contents: list[Json]) -> Iterator[str]:
    for before, content in pairwise([{"role": "none"}, *contents]):
        calls, results = _parts(before, "functionCall"), _parts(content, "functionResponse")
        if _parts(content, "functionCall") and before.get("role", "user") != "user":
            yield (
                "Please ensure that function call turn comes immediately after a user turn or "
                "after a function response turn."
            )
        if results and not calls:
            yield (
                "Please ensure that function response turn comes immediately after a function "
                "call turn."
            )
        if [call["name"] for call in calls] != [result["name"] for result in results] or any(
            call.get("id", result.get("id")) != result.get("id")
            for call, result in zip(calls, results, strict=True)
        ):
            yield (
                "Please ensure that the number of function response parts is equal to the number "
                "of function call parts of the function call turn."
            )
        if results and len(results) != len(content["parts"]):
            yield "Requests ending with a model turn are not supported"
    if contents and contents[-1].get("role") == "model":
        yield "Requests ending with a model turn are not supported"


def _from_base64(text: str) -> bytes:
    """Gemini takes both alphabets. Python 3.15 warns if `urlsafe_b64decode` is given the other."""
    return base64.b64decode(text.replace("-", "+").replace("_", "/"))


def _check_signatures(contents: list[Json], is_valid: Callable[[bytes], bool]) -> Iterator[str]:
    asked = [n for n, c in enumerate(contents) if c.get("role") != "model" and _parts(c, "text")]
    for index, content in enumerate(contents):
        parts = content.get("parts") or []
        first = next((part for part in parts if "functionCall" in part), None)
        if first and "thoughtSignature" not in first and index > max(asked, default=-1):
            yield "Function call is missing a thought_signature in functionCall parts"
        for signature in (part["thoughtSignature"] for part in parts if "thoughtSignature" in part):
            try:
                raw = _from_base64(signature + "==")
            except binascii.Error:
                raw = b""
            if not (_PLACEHOLDERS & {signature, raw.decode(errors="replace")} or is_valid(raw)):
                yield "Corrupted thought signature."
