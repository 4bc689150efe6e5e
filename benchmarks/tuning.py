"""How good a race's winners are, and what its decisions cost.

python benchmarks/tuning.py [velocity] [mixed] [cost]

`velocity` and `mixed` are two spaces on the thesis's ten data sets, with runs of 7,500 evaluations. Every winner is
scored on the same 30 fresh seeds, with the study's ordinary splits. That favours the sweep and TPE: they choose on all
rows, and on a series on the very rows that score them, while a race sees only the training rows of one split.
`cost` tunes at the full budget, through Redis, two workers and PostgreSQL.
"""

import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
import psutil
import tomli_w
from common import ARGUMENTS, QUICK, bundled, cluster, print_header, print_row
from threadpoolctl import threadpool_limits

import swarmsweep
from swarmsweep.study.resolve import resolve
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train

RUNS, REPETITIONS, FRESH = (48, 1, range(100, 102)) if QUICK else (192, 5, range(100, 130))
VELOCITY = tomllib.loads(bundled("velocity"))
SHARED = {key: VELOCITY[key] for key in ("datasets", "per_dataset")}
PARAMS = VELOCITY["params"] | {"evaluations": 250 if QUICK else 7500}
SPACES: dict[str, dict[str, Any]] = {"velocity": {k: v for k, v in VELOCITY["sobol"].items() if k != "points"}}
SPACES["mixed"] = SPACES["velocity"] | {
    "v_max": {"log": [0.01, 10.0]},
    "swarm_size": {"log": [8, 100]},
    "hidden": [2, 12],
    "topology": {"choices": ["lbest", "gbest", "von_neumann"]},
}
BASE = swarmsweep.make_study("base", **SHARED, params=PARAMS)


def e_g(dataset: str, point: dict[str, Any], seeds: range) -> float:
    data = BASE.data[dataset]
    settings = resolve(data, [*BASE.layers(dataset, {}), point])
    return float(np.mean([each.measures["e_g"] for each in train(data, [Run(settings, seed) for seed in seeds])]))


def raced(space: dict[str, Any], runs: int, repetition: int, db: Path) -> dict[str, dict[str, Any]]:
    name, tune = f"{runs}-{repetition}", space | {"runs": runs, "seed": repetition}
    swarmsweep.run(swarmsweep.make_study(name, **SHARED, params=PARAMS, seeds=1, tune=tune), db, workers=1)
    rows = swarmsweep.sql(f"SELECT dataset, {', '.join(space)} FROM winners WHERE study = '{name}'", db)
    return rows.set_index("dataset").to_dict("index")


def swept(db: Path) -> dict[str, dict[str, Any]]:
    rows = swarmsweep.run(swarmsweep.make_study(**VELOCITY | {"params": PARAMS}), db, workers=1)
    best = rows.groupby(["dataset", *SPACES["velocity"]], as_index=False)["e_g"].mean().sort_values("e_g")
    return best.drop_duplicates("dataset").set_index("dataset").drop(columns="e_g").to_dict("index")


def by_tpe(space: dict[str, Any], dataset: str, repetition: int) -> dict[str, Any]:
    """Every trial has the same seed, so that luck with the split does not choose."""

    def suggest(trial: optuna.Trial, name: str, given: Any) -> Any:
        if "choices" in given:
            return trial.suggest_categorical(name, given["choices"])
        low, high = given["log"] if isinstance(given, dict) else given
        return (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(name, low, high, log="log" in given)

    study, seeds = (
        optuna.create_study(sampler=optuna.samplers.TPESampler(seed=repetition)),
        range(repetition, repetition + 1),
    )
    study.optimize(lambda trial: e_g(dataset, {k: suggest(trial, k, v) for k, v in space.items()}, seeds), RUNS)
    return study.best_params


def quality(name: str) -> None:
    space, rows = SPACES[name], []

    def score(method: str, repetition: int, winners: dict[str, dict[str, Any]]) -> None:
        rows.extend((method, repetition, each, np.log(e_g(each, point, FRESH))) for each, point in winners.items())

    with tempfile.TemporaryDirectory() as folder:
        db, own = Path(folder, "tuning.db"), [f"race, {runs} runs" for runs in (RUNS, max(48, RUNS // 2))]
        for repetition in range(REPETITIONS):
            for method, runs in zip(own, (RUNS, max(48, RUNS // 2)), strict=True):
                score(method, repetition, raced(space, runs, repetition, db))
            score(f"TPE, {RUNS} runs", repetition, {each: by_tpe(space, each, repetition) for each in BASE.datasets})
        score("untuned", 0, {each: {} for each in BASE.datasets})
        if name == "velocity":
            score("the sweep, 1,920 runs", 0, swept(db))
    logs = pd.DataFrame(rows, columns=["method", "repetition", "dataset", "log"])
    for other in (method for method in logs["method"].unique() if method not in own):
        theirs = logs[logs["method"] == other].groupby(["dataset"])["log"].mean()
        print_header(f"{name}: e_g over that of {other}", "geometric mean", "repetitions", *theirs.index)
        for method in own:
            ours = logs[logs["method"] == method].pivot_table("log", "repetition", "dataset") - theirs
            low, high = np.exp(ours.mean(axis=1).agg(["min", "max"]))
            print_row(method, f"{np.exp(ours.mean(axis=None)):.3f}", f"{low:.3f} to {high:.3f}", *np.exp(ours.mean()))


def cost() -> None:
    """A worker's main process does the deciding. All of its time counts here, so this is an upper bound."""
    print_header("races", "runs", "seconds", "workers busy", "deciding and queueing, over training")
    for datasets in (VELOCITY["datasets"][:1], VELOCITY["datasets"])[: 1 if QUICK else 2]:
        tune = SPACES["velocity"] | {"runs": RUNS}
        text = tomli_w.dumps({"datasets": datasets, "seeds": len(FRESH), "params": VELOCITY["params"], "tune": tune})
        with cluster() as (site, _), site.workers(2, 1) as workers:
            mains = [psutil.Process(worker.pid) for worker in workers]
            site.run("run", site.write("warm.toml", text.replace("50000", "250")))
            before = sum(sum(each.cpu_times()[:2]) for each in mains)
            site.run("submit", site.write("cost.toml", text))
            began = float(site.sql("SELECT submitted_at FROM study WHERE name = 'cost'")[0][0])
            while int(site.sql("SELECT count(*) FROM progress WHERE state <> 'done'")[0][0]):
                time.sleep(0.5 if QUICK else 15)
            deciding = sum(sum(each.cpu_times()[:2]) for each in mains) - before
            sql = """SELECT count(*), sum(seconds), max(date_part('epoch', finished_at)) FROM results
                JOIN runs USING (study, run_id, config_id) WHERE study = 'cost'"""
            runs, training, ended = map(float, site.sql(sql)[0])
            print_row(
                len(datasets),
                runs,
                ended - began,
                f"{training / (ended - began) / 2:.1%}",
                f"{deciding / training:.1%}",
            )


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    threadpool_limits(1)
    for part in ARGUMENTS or ["velocity", *["mixed"] * (not QUICK), "cost"]:
        cost() if part == "cost" else quality(part)
