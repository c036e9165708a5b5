"""Removes the content of proposals and the details of people, and leaves every proof intact."""
