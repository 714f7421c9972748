"""From takes to a voiceprint, and from a probe to a decision."""
