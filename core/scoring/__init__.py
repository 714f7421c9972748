"""Scorers: one module each, whose `load` gives a `Scorer` (see interface.py)."""

# The registry: names of modules, so that listing them imports nothing.
SCORERS = (
    "ivector",
    "gmm",
    "gmm_mel",
    "encoder",
)
# These have no threshold of their own, so a caller cannot choose them.
FUSED_ONLY = (
    "alignment",
    "pretrained",
)
