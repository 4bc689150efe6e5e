"""Finding the installed servers."""

import re
import shutil
import subprocess
from pathlib import Path

from swarmsweep.core.errors import SwarmsweepError

OLDEST_POSTGRES = 14
DEBIAN_POSTGRES = Path("/usr/lib/postgresql")  # Debian keeps the server's programs off PATH


def redis_program() -> Path:
    if found := shutil.which("redis-server"):
        return Path(found).absolute()
    raise SwarmsweepError("Redis is not installed: redis-server is not on PATH. See docs/services.md.")


def postgres_programs(version: int | None = None) -> Path:
    """The folder of PostgreSQL's programs: of that major version, or else PATH's before Debian's newest."""
    on_path = shutil.which("postgres")
    servers = [Path(on_path).resolve()] if on_path else []
    servers += sorted(DEBIAN_POSTGRES.glob("*/bin/postgres"), key=_major_version, reverse=True)
    for server in servers:
        found = _major_version(server)
        if found == version or (version is None and found >= OLDEST_POSTGRES):
            return server.parent
    wanted = f"{version}, which wrote this data," if version else f"{OLDEST_POSTGRES} or newer"
    raise SwarmsweepError(f"PostgreSQL {wanted} is neither on PATH nor in {DEBIAN_POSTGRES}. See docs/services.md.")


def _major_version(server: Path) -> int:
    banner = subprocess.run([server, "--version"], capture_output=True, text=True).stdout
    number = re.search(r"\d+", banner)
    return int(number[0]) if number else 0
