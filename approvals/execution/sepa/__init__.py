"""SEPA by file. A treasurer puts transfers in a pain.001 for the bank, and uploads the bank's reports."""
