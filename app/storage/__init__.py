"""Tables, statements and encryption, on SQLite and PostgreSQL alike."""
