"""Pins this process to one core and, with --avx2 among the arguments, holds every library to AVX2.

Import it before numpy. Holding needs `nm`, from binutils.
"""

import ctypes
import importlib
import os
import subprocess
import sys
from pathlib import Path

HELD = "--avx2" in sys.argv
# In the cpuinfo library's table of instructions: FMA3, FMA4, XOP, F16C, AVX2, AVX-512F, PF and ER.
AROUND_AVX512, PLACE = bytes([1, 0, 0, 1, 1, 1, 0, 0]), 5

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before any library sizes its thread pool
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NPY_DISABLE_CPU_FEATURES", "XLA_FLAGS"):
    os.environ.pop(name, None)


def _hide_avx512(module: str, library: str) -> None:
    """The vector routines in LiteRT and jaxlib heed no setting, so their record of the processor is edited."""
    importlib.import_module(module)
    maps = [line.split() for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith(library)]
    start, path = int(maps[0][0].partition("-")[0], 16), maps[0][-1]
    symbols = subprocess.run(["nm", path], capture_output=True, text=True, check=True).stdout.splitlines()
    address = {line[19:]: start + int(line[:16], 16) for line in symbols if line[19:].startswith("cpuinfo_i")}
    ctypes.CFUNCTYPE(ctypes.c_bool)(address["cpuinfo_initialize"])()
    table = ctypes.string_at(address["cpuinfo_isa"], 40)
    assert table.count(AROUND_AVX512) == 1, f"{library} has another layout"
    ctypes.c_bool.from_address(address["cpuinfo_isa"] + table.index(AROUND_AVX512) + PLACE).value = False


if HELD and "avx512f" in Path("/proc/cpuinfo").read_text():
    os.environ["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    os.environ["XLA_FLAGS"] = "--xla_cpu_max_isa=AVX2"
    _hide_avx512("ai_edge_litert._pywrap_litert_compiled_model_wrapper", "libpywrap_litert_common.so")
    _hide_avx512("jax", "libjax_common.so")
