"""The worker's side of a gateway: it speaks to the MCP server, over HTTP or over standard input and output."""
