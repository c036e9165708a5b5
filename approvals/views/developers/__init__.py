"""Pages for those who build agents."""
