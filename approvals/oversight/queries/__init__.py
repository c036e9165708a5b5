"""The SQL that writes the search index (`index`) and that reads it (`search`)."""
