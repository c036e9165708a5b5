"""The pages on which the console is set up. Their forms all post to `changes.ask`."""
