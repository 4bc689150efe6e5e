"""What the trainer knows of the processor. It is read off and never timed, since it decides a run's bits."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from numpy.lib.introspect import opt_func_info

USUAL_CACHE_BYTES = 512 * 1024  # where the system does not say
MIN_CACHE_BYTES, MAX_CACHE_BYTES = 256 * 1024, 2048 * 1024  # a larger cache is shared by several cores

_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")  # always the first core's, wherever this process runs


@cache
def cache_bytes() -> int:
    """The size of a core's own (second-level) cache."""
    for index in _CACHES.glob("index*"):
        with suppress(OSError, ValueError):
            if int((index / "level").read_text()) == 2:
                size = 1024 * int((index / "size").read_text().strip().removesuffix("K"))
                return min(max(size, MIN_CACHE_BYTES), MAX_CACHE_BYTES)
    return USUAL_CACHE_BYTES


@cache
def instructions() -> str:
    """The vector instructions that numpy uses here: "AVX-512", "AVX2" or "other"."""
    target = opt_func_info("^tanh$").get("tanh", {}).get("ff", {}).get("current", "")
    if "X86_V4" in target or "AVX512" in target:  # numpy 2.4 renamed its targets
        return "AVX-512"
    return "AVX2" if "X86_V3" in target or "AVX2" in target else "other"
