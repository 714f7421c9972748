"""Corpora, and the protocol that makes trials of them."""
