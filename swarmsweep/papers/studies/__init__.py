"""The papers' studies, as study files."""

from pathlib import Path

FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
COLLECTIONS = {"thesis": ("baseline", "vmax", "velocity", "swarm-size", "activation", "steepness", "adaptive")}
