"""A tool with any schema, as an MCP server or an API description would give it."""

from askfirst.tools.foreign import ForeignTool
from askfirst.tools.tool import Kind


class Echo(ForeignTool):
    implementation = ""

    def __init__(self, name, schema, kind=Kind.READ):
        super().__init__(name, kind, f"Does {name}.", schema)
        self.ran = []

    async def execute(self, arguments, context):
        self.ran.append(arguments)
        return "ok"


def object_of(properties, **more):
    return {"type": "object", "properties": properties, **more}
