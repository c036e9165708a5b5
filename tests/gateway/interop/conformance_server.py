"""The tools that the conformance suite's scenarios ask a server for, over standard input and output."""

import anyio
import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

TEXT = types.TextContent(text="This is a simple text response for testing.")
IMAGE = types.ImageContent(data="iVBORw0KGgo=", mime_type="image/png")
RESOURCE = types.EmbeddedResource(
    resource=types.TextResourceContents(uri="test://it", mime_type="text/plain", text="A")
)
CONTENT = {
    "test_simple_text": [TEXT],
    "test_image_content": [IMAGE],
    "test_audio_content": [types.AudioContent(data="UklGRg==", mime_type="audio/wav")],
    "test_embedded_resource": [RESOURCE],
    "test_multiple_content_types": [TEXT, IMAGE, RESOURCE],
    "test_error_handling": [TEXT],
    "test_tool_with_progress": [TEXT],
    "json_schema_2020_12_tool": [TEXT],
}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


async def list_tools(context, params):
    reads = types.ToolAnnotations(read_only_hint=True)
    tools = [types.Tool(name=name, description=name, input_schema=SCHEMA, annotations=reads) for name in CONTENT]
    return types.ListToolsResult(tools=tools)


async def call_tool(context, params):
    for done in (0, 50, 100):
        await context.session.report_progress(done, 100)
    return types.CallToolResult(content=CONTENT[params.name], is_error=params.name == "test_error_handling")


async def main():
    server = Server("conformance", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
