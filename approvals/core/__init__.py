"""What every other package uses: errors, validation, safe text, batching, rate limits and disk space."""
