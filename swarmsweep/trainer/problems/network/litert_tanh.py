"""LiteRT's vector routine for tanh (from XNNPACK), applied in place to our arrays. The extra `fast` installs it.

Its `CompiledModel` and `TensorBuffer` classes import ml_dtypes, which takes 0.4 s in every process. So this calls the
bindings beneath them, and the extra holds LiteRT to one minor version.
"""

import ctypes
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from swarmsweep.core.arrays import CACHE_LINE, Array, Call

PACKAGE = "ai-edge-litert"
VERSIONS = (2, 5, 1), (2, 6)  # as the extra asks; another that happens to be installed is left alone

_SWAPPING = threading.Lock()


@cache
def installed_version() -> str | None:
    """Found without importing it."""
    try:
        version = metadata.version(PACKAGE)
    except metadata.PackageNotFoundError:
        return None
    return version if VERSIONS[0] <= tuple(map(int, re.findall(r"\d+", version))) < VERSIONS[1] else None


@lru_cache(64)
def _model(size: int) -> bytes:
    """A model of one operator: y = tanh(x), for so many float32 values."""
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    tanh = schema.BuiltinOperator.TANH
    tensors = [schema.TensorT(shape=[size], type=schema.TensorType.FLOAT32, name=name) for name in "xy"]
    graph = schema.SubGraphT(tensors, [0], [1], [schema.OperatorT(inputs=[0], outputs=[1])])
    code = schema.OperatorCodeT(deprecatedBuiltinCode=tanh, builtinCode=tanh)
    model = schema.ModelT(version=3, operatorCodes=[code], subgraphs=[graph], buffers=[schema.BufferT()])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


@contextmanager
def _without_c_messages() -> Iterator[None]:
    """Swap the C library's error stream, and not the descriptor, through which Python's other threads write."""
    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    stream = ctypes.c_void_p.in_dll(libc, "__stderrp" if sys.platform == "darwin" else "stderr")
    with _SWAPPING:
        kept, stream.value = stream.value, libc.fopen(os.devnull.encode(), b"w")
        try:
            yield
        finally:
            stream.value = kept


@cache
def _environment() -> Any:
    from ai_edge_litert.environment import Environment, EnvironmentOptions, LogSeverity

    # It would load a GPU accelerator from its own folder; ours has none.
    options = EnvironmentOptions(runtime_path=str(Path(__file__).parent), min_logger_severity=LogSeverity.ERROR)
    environment = Environment.create(options=options)
    with _without_c_messages():  # the first model prints a greeting, at any log level
        _compiled(environment, 1)
    return environment


def _compiled(environment: Any, size: int) -> Any:
    from ai_edge_litert._pywrap_litert_compiled_model_wrapper import CreateCompiledModelFromBuffer
    from ai_edge_litert.hardware_accelerator import HardwareAccelerator

    return CreateCompiledModelFromBuffer(
        environment.capsule, _model(size), hardware_accel=int(HardwareAccelerator.CPU), cpu_num_threads=1
    )


def tanh_in_place(values: Array) -> list[Call]:
    """`values` must be float32, contiguous and aligned. The call keeps them alive."""
    from ai_edge_litert._pywrap_litert_tensor_buffer_wrapper import CreateTensorBufferFromHostMemory

    assert values.dtype == np.float32 and values.ctypes.data % CACHE_LINE == 0
    buffers = [CreateTensorBufferFromHostMemory(values.reshape(-1, copy=False), "float32", values.size)]
    return [partial(_compiled(_environment(), values.size).RunByIndex, 0, buffers, buffers)]
