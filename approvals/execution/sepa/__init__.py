"""SEPA by file. A treasurer gathers transfers into a pain.001 for the bank, and uploads the bank's reports."""
