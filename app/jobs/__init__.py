"""Evaluations as durable jobs, in a process apart from the requests."""
