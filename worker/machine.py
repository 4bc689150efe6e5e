"""This process and its machine, as provenance records them."""

import os
import platform
import resource
import socket
import uuid
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from swarmsweep.core.versions import KERNEL_VERSION
from swarmsweep.db.provenance import Arithmetic
from swarmsweep.db.workers import Worker
from swarmsweep.trainer.problems.network import litert_tanh
from swarmsweep.trainer.problems.network.routes import LITERT
from swarmsweep.trainer.processor import cache_bytes, instructions

_CPU_INFO = Path("/proc/cpuinfo")
_OWN_GROUP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CPU_QUOTA = _GROUPS / "cpu.max"


def usable_cores() -> int:
    """The cores that this process may use: SLURM narrows the affinity, and containers set a quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if _CPU_QUOTA.exists():
        quota, period = _CPU_QUOTA.read_text().split()
        if quota != "max":
            cores = min(cores, max(1, round(int(quota) / int(period))))
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK") or cores))


@cache
def cpu_name() -> str:
    """With all of it that decides a run's last bits."""
    lines = _CPU_INFO.read_text().splitlines() if _CPU_INFO.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    kernels = {str(pool.get("architecture")) for pool in threadpool_info() if pool["user_api"] == "blas"}
    return (
        f"{next(models, platform.machine())} (instructions {instructions()}, cache {cache_bytes() // 1024} kB, "
        f"BLAS kernel {', '.join(sorted(kernels)) or 'unknown'})"
    )


def library_versions() -> dict[str, str]:
    litert = litert_tanh.installed_version()
    return {"numpy": np.__version__} | ({LITERT: litert} if litert else {})


def arithmetic(route: str | None, cpu: str, kernel_version: int, versions: Mapping[str, str]) -> Arithmetic:
    """Two computations of a run with the same arithmetic give the same bits."""
    libraries = {f"{name} version": versions.get(name) for name in ("numpy", LITERT) if name in ("numpy", route)}
    return {"processor": cpu, "route": route, "kernel version": kernel_version, **libraries}


def arithmetic_here(route: str | None) -> Arithmetic:
    return arithmetic(route, cpu_name(), KERNEL_VERSION, library_versions())


def usable_memory(slots: int) -> int:
    """Bytes for each slot: a share of the machine's or its control groups', or a process's own limit."""
    lines = _OWN_GROUP.read_text().splitlines() if _OWN_GROUP.exists() else []
    own = {kind: Path(place.lstrip("/")) for _, kind, place in (line.split(":", 2) for line in lines)}
    files = [
        _GROUPS / kind / folder / name
        for kind, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes"))  # versions 2 and 1
        if kind in own
        for folder in (own[kind], *own[kind].parents)
    ]
    shared = [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdecimal()]
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    share = min([psutil.virtual_memory().total, *shared]) // max(1, slots)
    return int(min([share, *(limit for limit in limits if limit != resource.RLIM_INFINITY)]))


def this_worker(slots: int, study_id: int | None = None) -> Worker:
    versions = {"swarmsweep": version("swarmsweep"), **library_versions(), "python": platform.python_version()}
    process = socket.gethostname(), os.getpid(), psutil.Process().create_time() - psutil.boot_time()
    return Worker(uuid.uuid4().hex[:16], *process, slots, cpu_name(), versions, usable_memory(slots), study_id)
