"""Enhancers: one module each, with a function `enhance` from a recording to cleaner spectra.

One that reads the claimed speaker's dictionary also sets `DEPENDS_ON_CLAIM = True`.
"""

AUTO = "auto"  # the noise dictionary that is most like the recording's pauses

# The registry: names of modules, so that listing them imports nothing. The first is the default.
ENHANCERS = (
    "nnsc",
    "nnsc_basic",
    "ssub",
    "wiener",
    "mmse",
    "soft_ss",
    "hard_ss",
    "none",
)
