"""The audit of a period in one download. `jobs` runs it, `contents` says what is in it, and `check` goes with it."""
