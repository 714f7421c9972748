"""Measuring error rates, and adapting to a site."""
