"""Fusion and thresholds: applying them, and fitting them."""
