"""The service: routes, use cases, storage, jobs, console, command line and settings."""

__version__ = "0.1.0"
