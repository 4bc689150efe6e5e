"""Every timing, one after another, as the Markdown tables of docs/speed.md. Keep the machine otherwise idle."""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for name in ("training", "shapes", "sweep", "scale", "interfaces"):
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
