"""The commands, the library and the dashboard, on a small and a large study and on both databases.

python benchmarks/interfaces.py

The large study has `velocity`'s 19,200 runs and 115 million trace values. It is computed with tiny swarms, unless
SWARMSWEEP_DB names a PostgreSQL database in which `velocity` is done.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
import pandas as pd
from common import Site, cluster, laptop, print_header, print_row
from playwright.sync_api import expect, sync_playwright

import swarmsweep
from swarmsweep.study.file import load

SMALL = 'name = "small"\ndatasets = ["iris", "wine"]\nseeds = 10\n[params]\niterations = 500\n[grid]\nc1 = [1, 2]'
COMMANDS = {
    "status": ["status", "{}"],
    "sql, `summary`": ["sql", "SELECT * FROM summary WHERE study = '{}'", "--format", "csv"],
    "compare, all pairs": ["compare", "{}", "--by", "c1"],
    "compare --at-evaluations": ["compare", "{}", "--by", "c1", "--at-evaluations", "1000"],
    "plot": ["plot", "{}", "--out", "plot.pdf"],
    "report": ["report", "{}"],
    "export, Parquet": ["export", "{}", "--format", "parquet"],
}


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def importing(modules: str) -> float:
    return seconds(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True), 5)


def start_up(site: Site) -> None:
    floor = importing("sqlalchemy.orm")
    print_header("start-up", "seconds", "against importing sqlalchemy.orm")
    for command in (["--help"], ["status", "small"]):
        best = min(site.run(*command).seconds for _ in range(5))
        print_row(command[0], best, best / floor)
    print_row(
        "importing pandas, scipy.stats and sqlalchemy",
        (heavy := importing("pandas, scipy.stats, sqlalchemy")),
        heavy / floor,
    )


def dashboard(site: Site, name: str) -> tuple[float, float, float]:
    """From a fresh server: the first view, all its curves, and a brush up to the statistics on the selection."""
    server = site.start("dashboard", "--port", 0, stdout=subprocess.PIPE)
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            url = re.search(r"http\S+", server.stdout.readline())[0]
            page.goto(url)
            first = seconds(
                lambda: (page.goto(f"{url}explore?study={name}"), page.wait_for_selector("#parallel tbody a"))
            )
            curves = first + seconds(
                lambda: expect(page.locator("#curves-state")).to_have_text(re.compile(r"lines\.$"), timeout=60_000)
            )
            box = page.locator(".grip[data-axis=c1]").bounding_box()
            page.mouse.move(box["x"] + 16, box["y"] + 2)
            page.mouse.down()
            page.mouse.move(box["x"] + 16, box["y"] + 150)
            with page.expect_response("**/selection*") as answer:
                began = time.perf_counter()
                page.mouse.up()
            answer.value.finished()
            return first, curves, time.perf_counter() - began
    finally:
        server.terminate()


def own_data(site: Site) -> None:
    print_header(
        "own CSV file", "pandas.read_csv, s", "datasets check, s", "run of 100 iterations, s", "MB", "predict, s"
    )
    for rows, columns in ((200, 8), (100_000, 100)):
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")
        frame.assign(y=frame["x0"] * frame["x1"]).to_csv(site.folder / "own.csv", index=False, float_format="%.6g")
        floor = seconds(lambda: pd.read_csv(site.folder / "own.csv"))
        check = site.run("datasets", "check", "own.csv", "--target", "y")
        text = (
            f'name = "own{rows}"\ndatasets = [{{ path = "own.csv", target = "y" }}]\nseeds = 1\nparams.iterations = 100'
        )
        run = site.run("run", site.write("own.toml", text))
        predict = site.run(
            "predict", site.sql(f"SELECT run_id FROM results WHERE study = 'own{rows}'")[0][0], "own.csv"
        )
        print_row(f"{rows:,} × {columns}", floor, check.seconds, run.seconds, run.megabytes, predict.seconds)


def main() -> None:
    with ExitStack() as stack:
        lite = stack.enter_context(laptop())
        if url := os.environ.get("SWARMSWEEP_DB"):
            server = Site(lite.folder, db=url)
        else:
            server = Site(lite.folder, db=stack.enter_context(cluster())[1].db_url)
            tiny = load("velocity").source.replace(
                "evaluations = 50000", "iterations = 2000\nswarm_size = 3\nhidden = 1"
            )
            server.run("run", server.write("velocity.toml", tiny))
        server.run("run", server.write("small.toml", SMALL))
        moves = [server.run("transfer", name, "--to", "swarmsweep.db") for name in ("small", "velocity")]

        start_up(lite)
        places = [(site, name) for name in ("small", "velocity") for site in (lite, server)]
        print_header("seconds", "small, SQLite", "small, PostgreSQL", "large, SQLite", "large, PostgreSQL", "most MB")
        print_row("transfer, from PostgreSQL", moves[0].seconds, "", moves[1].seconds, "", moves[1].megabytes)
        for label, command in COMMANDS.items():
            timed = [site.run(*(word.format(name) for word in command)) for site, name in places]
            print_row(label, *(each.seconds for each in timed), max(each.megabytes for each in timed))
        locations = [
            (site.environment.get("SWARMSWEEP_DB", site.folder / "swarmsweep.db"), name) for site, name in places
        ]
        for function, options in ((swarmsweep.results, {}), (swarmsweep.compare, {"by": "c1"})):
            times = (seconds(partial(function, name, db=db, **options), 2) for db, name in locations)
            print_row(f"Python: {function.__name__}()", *times, "")
        views = zip(*(dashboard(site, name) for site, name in places), strict=True)
        for label, times in zip(("first view", "all curves loaded", "a brush answered"), views, strict=True):
            print_row(f"dashboard: {label}", *times, "")
        own_data(lite)


if __name__ == "__main__":
    main()
