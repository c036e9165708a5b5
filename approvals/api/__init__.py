"""The agents' HTTP API. It parses, calls one function, and renders; it holds no rules."""
