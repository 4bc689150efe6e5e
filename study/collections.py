"""Names that stand for several bundled studies."""

COLLECTIONS = {"thesis": ("baseline", "vmax", "velocity", "swarm-size", "activation", "steepness", "adaptive")}
