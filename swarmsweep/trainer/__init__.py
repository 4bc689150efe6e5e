"""The training loop, with its optimisers and problems, in numpy and with no I/O. Importing it registers them."""

from swarmsweep.core.registry import registry
from swarmsweep.trainer.diversity import DIVERSITY
from swarmsweep.trainer.optimisers import (
    adam,
    backprop,
    cma_es,
    cooperative_pso,
    differential_evolution,
    gcpso,
    niche_pso,
    pso,
    random_search,
    topology,
)
from swarmsweep.trainer.problems.function.problem import PEAK_RATIO, TASK, FunctionProblem
from swarmsweep.trainer.problems.network import activations, dataset, losses, measures
from swarmsweep.trainer.problems.network.problem import NetworkProblem

OPTIMISERS = {
    "pso": pso.Pso,
    "gcpso": gcpso.Gcpso,
    "cooperative_pso": cooperative_pso.CooperativePso,
    "niche_pso": niche_pso.NichePso,
    "backprop": backprop.Backprop,
    "adam": adam.Adam,
    "differential_evolution": differential_evolution.DifferentialEvolution,
    "cma_es": cma_es.CmaEs,
    "random_search": random_search.RandomSearch,
}

registry.add("optimiser", OPTIMISERS)
registry.add("topology", topology.TOPOLOGIES)
registry.add("activation", activations.ACTIVATIONS)
registry.add("loss", losses.LOSSES)
registry.add("measure", {measure.name: measure for measure in (*measures.MEASURES, DIVERSITY, PEAK_RATIO)})
registry.add("problem", dict.fromkeys(dataset.TASKS, NetworkProblem) | {TASK: FunctionProblem})
