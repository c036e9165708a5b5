"""A document's target: who carries it out, and how."""

EXECUTE = "execute"
GATE = "gate"
CONSOLE = "console"  # the executor of changes to the console itself
