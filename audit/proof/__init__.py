"""The formats, and everything needed to check them. Nothing here needs Django or a database."""
