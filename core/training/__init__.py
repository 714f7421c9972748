"""Builds a model set from a corpus."""
