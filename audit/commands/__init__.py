"""Commands that run anywhere: they need no Django, no settings and no database."""
