"""Plain functions on arrays, which know nothing of speakers."""
