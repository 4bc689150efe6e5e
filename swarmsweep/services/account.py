"""The account that a server runs as: the caller's own, unless that is root, which PostgreSQL refuses."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

from swarmsweep.core.errors import SwarmsweepError

# What an account needs to get past a closed parent folder such as /root, least first.
# Containers commonly grant only the last.
CAPABILITIES = (None, "dac_read_search", "dac_override")


def make_server_folder(folder: Path) -> None:
    """Create a folder that only the server's account can enter."""
    folder.mkdir(mode=0o700)
    if os.geteuid() == 0:
        try:
            account = pwd.getpwnam("postgres")
        except KeyError:
            account = pwd.getpwnam("nobody")
        os.chown(folder, account.pw_uid, account.pw_gid)


def as_owner_of(folder: Path, program: Path) -> list[str]:
    """The start of a command that runs `program` as the account that owns the server's `folder`."""
    if os.geteuid() != 0:
        return [str(program)]
    if not shutil.which("setpriv"):
        raise SwarmsweepError("Root needs setpriv to start the servers: install util-linux, or use another user.")
    owner = folder.stat()
    for capability in CAPABILITIES:
        prefix = ["setpriv", f"--reuid={owner.st_uid}", f"--regid={owner.st_gid}", "--clear-groups"]
        if capability:
            # Without the secure bit, access(2) ignores the capability, and PostgreSQL cannot find itself.
            prefix += [f"--inh-caps=+{capability}", f"--ambient-caps=+{capability}"]
            prefix += ["--securebits=+no_setuid_fixup"]
        trial = [*prefix, "test", "-w", str(folder), "-a", "-x", str(program)]
        if subprocess.run(trial, capture_output=True).returncode == 0:
            return [*prefix, str(program)]
    raise SwarmsweepError(
        f"The servers do not run as root, and user {owner.st_uid} cannot reach both {folder} and {program}. "
        "Choose a folder that other users can enter, or start the services as another user."
    )


def server_environment() -> dict[str, str]:
    """The caller's environment, less the settings and passwords that are meant for other servers."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "SWARMSWEEP_"))}
    return {**kept, "LC_ALL": "C"}
