"""The web dashboard: a thin, read-only layer over the analysis."""
