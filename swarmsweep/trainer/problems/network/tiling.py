"""How a forward pass is cut into pieces that stay in the cache.

Every BLAS call sees one run, in a shape that does not depend on the number of runs, so a run's bits do not depend on
its batch. The pieces follow the processor's cache and instructions.
"""

import math
from typing import NamedTuple

from swarmsweep.core.arrays import CACHE_LINE
from swarmsweep.trainer.processor import cache_bytes, instructions

CACHE_SHARE = 0.8  # of a core's own cache, for the hidden values in flight
MIN_BLOCK_BYTES = 400_000  # below this, more calls cost more than leaving the cache does
SMALL_MATMUL = 1_000_000  # with AVX-512, OpenBLAS multiplies without packing up to this many products
AVX2_BYTES = 32
MAX_UNPACKED = 64  # with more inputs than this, and more units in all networks, packing pays for itself
PACKED_CHUNK_SAMPLES = 256
MIN_CHUNK_SAMPLES, USUAL_CHUNK_SAMPLES, MAX_CHUNK_SAMPLES = 128, 1024, 4096
MAX_OUTPUT_VALUES = 16_000_000  # of all networks on one chunk
MAX_PADDING = 1.08
PANEL_BYTES = 256  # as much of a row as OpenBLAS's unpacked kernel takes at a time
COLLIDING_BYTES = 4096  # rows a multiple of this apart evict each other from the first-level cache


class Tiling(NamedTuple):
    samples: int  # in a chunk, with its padding
    panel: int  # samples of a chunk whose inputs lie together in memory
    runs: int  # in a block: several only if each fits whole
    networks: int  # of a run, in a block
    stacked: int  # networks whose first layers share a matmul


def _even_share(total: int, most: int) -> int:
    """The size of the fewest near-equal parts of at most `most` that cover `total`."""
    return math.ceil(total / math.ceil(total / max(1, most)))


def tile(sizes: tuple[int, ...], planes: int, runs: int, networks: int, samples: int, itemsize: int) -> Tiling:
    inputs, units, hidden = sizes[0], sizes[1], sum(sizes[1:-1])
    block_bytes, wide = max(MIN_BLOCK_BYTES, int(CACHE_SHARE * cache_bytes())), instructions() == "AVX-512"
    weights, large = units * (inputs + 1), hidden and min(inputs, networks * units) > MAX_UNPACKED
    packs = large or not wide

    # A few units on many inputs wait for memory, since the processor cannot prefetch that many rows side by side.
    in_panels = inputs > MAX_UNPACKED >= networks * units and samples > MAX_CHUNK_SAMPLES
    lane = (PANEL_BYTES if in_panels else CACHE_LINE if wide else AVX2_BYTES) // itemsize
    unpacked = SMALL_MATMUL // weights - 2 * lane  # with room for padding
    for_one = min(block_bytes // (itemsize * units), PACKED_CHUNK_SAMPLES if large else unpacked)
    for_all = min(MAX_CHUNK_SAMPLES, for_one // networks)  # a few small networks take more samples at once
    wanted = max(MIN_CHUNK_SAMPLES, min(USUAL_CHUNK_SAMPLES, for_one), for_all)
    width = _even_share(samples, min(wanted, MAX_OUTPUT_VALUES // (networks * sizes[-1])))
    if (padded := math.ceil(width / lane) * lane) <= width * MAX_PADDING or in_panels:
        width = padded
    if width * itemsize % COLLIDING_BYTES == 0:
        width += lane
    panel = lane if in_panels else width

    small = networks if packs else SMALL_MATMUL // (weights * width)
    if not hidden:  # the block is the output itself, so there is nothing to keep in the cache
        return Tiling(width, panel, runs, networks, _even_share(networks, small))
    fits = block_bytes // (planes * hidden * width * itemsize)
    stacked = _even_share(networks, min(fits, small))
    if fits >= networks:
        return Tiling(width, panel, _even_share(runs, fits // networks), networks, stacked)
    return Tiling(width, panel, 1, stacked * _even_share(math.ceil(networks / stacked), fits // stacked), stacked)
