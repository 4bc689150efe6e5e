"""The method written plainly in float64, one particle at a time. The tuned trainer is tested against it."""

import math

import numpy as np

from swarmsweep.trainer.streams import generator

FUNCTIONS = {
    "sigmoid": lambda net: 1 / (1 + np.exp(-net)),
    "adaptive": lambda net: 1 / (1 + np.exp(-net)),
    "tanh": np.tanh,
    "linear": lambda net: net,
    "relu": lambda net: np.maximum(net, 0),
}


def forward(position, inputs, sizes, settings):
    kind, units = settings["activation"], sum(sizes[1:])
    steepness, heights = np.full(units, settings.get("steepness", 1.0)), np.ones(units)
    if kind == "adaptive":
        steepness, heights = position[-2 * units : -units], position[-units:]
    values, used, first = inputs, 0, 0
    for layer, count in enumerate(sizes[1:], start=2):
        values = np.column_stack([values, -np.ones(len(values))])
        weights = position[used : (used := used + count * values.shape[1])].reshape(count, -1)
        own = slice(first, first := first + count)
        name = settings.get("output_activation", kind) if layer == len(sizes) else kind
        if name == "product":
            bases = np.where(abs(values) < 1e-6, np.where(values < 0, -1e-6, 1e-6), values).astype(complex)
            values = (bases[:, None, :] ** (steepness[own, None] * weights)).prod(axis=2).real
        else:
            values = heights[own] * FUNCTIONS[name](steepness[own] * (values @ weights.T))
    return values


def neighbourhood(i, settings):
    n = settings["swarm_size"]
    if settings["topology"] == "gbest":
        return list(range(n))
    if settings["topology"] == "lbest":
        size = settings["neighbourhood_size"]
        return sorted((i + offset - size // 2) % n for offset in range(size))
    columns = round(math.sqrt(n))
    row = [j for j in range(n) if j // columns == i // columns]
    column = [j for j in range(n) if j % columns == i % columns]
    return sorted(line[(line.index(i) + step) % len(line)] for line in (row, column) for step in (-1, 0, 1))


def train(data, settings, seed):
    """Rows of (e_t, e_g, diversity), for a sigmoid network on numbers without gaps."""
    streams = {name: generator(seed, name, settings["generator"]) for name in ("split", "start", "velocity", "search")}
    order = np.arange(len(data.inputs))
    if settings["split"] == "shuffled":
        streams["split"].shuffle(order)
    fit, held_out = np.split(order, [round(len(order) * 2 / 3)])
    known = fit if settings["scale_on"] == "train" else order

    targets = data.targets
    low, high = targets[known].min(axis=0), targets[known].max(axis=0)
    if data.classes:
        count = len(data.classes)
        codes = {
            "single": [[k] for k in range(count)],
            "one_hot": np.eye(count),
            "binary": [[k >> bit & 1 for bit in range(math.ceil(math.log2(count)))] for k in range(count)],
        }["single" if count == 2 else settings["encoding"]]
        targets, low, high = np.array(codes)[targets[:, 0].astype(int)], 0, np.max(codes)
    least, most = data.inputs[known].min(axis=0), data.inputs[known].max(axis=0)
    inputs = 4 * (data.inputs - least) / (most - least) - 2
    sizes = (inputs.shape[1], settings["hidden"], targets.shape[1])

    def error(position, rows):
        outputs = low + (forward(position, inputs[rows], sizes, settings) - 0.1) / 0.8 * (high - low)
        return np.mean((outputs - targets[rows]) ** 2)

    fan_in = [sizes[0] + 1] * (sizes[1] * (sizes[0] + 1)) + [sizes[1] + 1] * (sizes[2] * (sizes[1] + 1))
    x = streams["start"].uniform(-1, 1, (settings["swarm_size"], len(fan_in))) / np.sqrt(fan_in)
    v, bests, best_errors = np.zeros_like(x), x.copy(), np.full(len(x), np.inf)
    w, rho, successes, failures, rows = settings["inertia"], 1.0, 0, 0, []
    for _ in range(settings["iterations"]):
        record = best_errors.min()
        for i in range(len(x)):
            if (found := error(x[i], fit)) < best_errors[i]:
                bests[i], best_errors[i] = x[i], found
        leader = best_errors.argmin()
        rows.append(
            (best_errors[leader], error(bests[leader], held_out), np.linalg.norm(x - x.mean(axis=0), axis=1).mean())
        )

        successes, failures = (successes + 1, 0) if best_errors[leader] < record else (0, failures + 1)
        rho *= 2 if successes > settings.get("success_threshold", 0) else 0.5 if failures > 5 else 1
        r1, r2 = streams["velocity"].random((2, *x.shape))
        for i in range(len(x)):
            guide = min(neighbourhood(i, settings), key=best_errors.__getitem__)
            if settings["algorithm"] == "gcpso" and i == leader:
                v[i] = bests[i] - x[i] + w * v[i] + rho * (1 - 2 * streams["search"].random(x.shape[1]))
            else:
                v[i] = (
                    w * v[i]
                    + settings["c1"] * r1[i] * (bests[i] - x[i])
                    + settings["c2"] * r2[i] * (bests[guide] - x[i])
                )
        if settings["v_max"]:
            v = np.clip(v, -settings["v_max"], settings["v_max"])
        x = x + v
    return np.array(rows)
