"""Every timing, one after another, as the Markdown tables of docs/speed.md. Keep the machine otherwise idle."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for script in (
        "training",
        "training --avx2",
        "shapes",
        "shapes --avx2",
        "optimisers",
        "optimisers --avx2",
        "losses",
        "losses --avx2",
        "sweep",
        "scale",
        "interfaces",
        "tuning",
    ):
        name, *options = script.split()
        print(f"\n## {script}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *options], check=True)
