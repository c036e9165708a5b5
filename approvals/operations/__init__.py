"""Running a console for real: its vital signs, logs, rate limits, backups and database role."""
