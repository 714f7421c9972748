"""Reports, and their formats."""
