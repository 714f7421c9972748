"""Keys, backups and upkeep."""
