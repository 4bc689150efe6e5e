"""This process and its machine, as provenance records them."""

import os
import platform
import socket
import uuid
from importlib.metadata import version
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from swarmsweep.db.workers import Worker

_CPU_INFO = Path("/proc/cpuinfo")
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """The cores that this process may use: SLURM narrows the affinity, and containers set a quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if _CPU_QUOTA.exists():
        quota, period = _CPU_QUOTA.read_text().split()
        if quota != "max":
            cores = min(cores, max(1, round(int(quota) / int(period))))
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK") or cores))


def cpu_name() -> str:
    """With the BLAS kernel in use, since that decides a run's last bits."""
    lines = _CPU_INFO.read_text().splitlines() if _CPU_INFO.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    kernels = {str(pool.get("architecture")) for pool in threadpool_info() if pool["user_api"] == "blas"}
    return f"{next(models, platform.machine())} (BLAS kernel {', '.join(sorted(kernels)) or 'unknown'})"


def this_worker(slots: int) -> Worker:
    versions = {"swarmsweep": version("swarmsweep"), "numpy": np.__version__, "python": platform.python_version()}
    started = psutil.Process().create_time()
    return Worker(uuid.uuid4().hex[:16], socket.gethostname(), os.getpid(), started, slots, cpu_name(), versions)


def is_running(pid: int, process_start: float) -> bool:
    try:
        process = psutil.Process(pid)
        return bool(abs(process.create_time() - process_start) < 2 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
