"""Corpora, trials, error rates and reports."""
