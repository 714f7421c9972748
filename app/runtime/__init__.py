"""What a process holds: its context, engines, caches and chores."""
