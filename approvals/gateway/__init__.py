"""The MCP gateway: the tools that administrators accepted, the calls that agents hold open, and their results."""
