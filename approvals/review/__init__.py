"""People decide: statements, the signatures over them, and when those add up to authority."""
