"""Reads a spreadsheet of suppliers, and works out what it would change in the payee register."""
