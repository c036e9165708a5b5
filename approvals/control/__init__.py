"""Changes to the console itself. One that widens authority is a proposal; one that narrows it happens at once."""
