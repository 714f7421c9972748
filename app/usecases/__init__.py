"""What the service does, whether a route, a command or a job asks for it."""
