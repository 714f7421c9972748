"""Enrolling, verifying and comparing."""
