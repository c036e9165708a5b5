"""The pages. Each view parses, calls one function, and renders; it holds no rules."""
