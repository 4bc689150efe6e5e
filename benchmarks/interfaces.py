"""The commands, the library and the dashboard, on a small and a large study and on both databases.

python benchmarks/interfaces.py

The large study has `velocity`'s 19,200 runs and 115 million trace values, computed with tiny swarms. In brackets stands
each time over that of a bare script, which imports the libraries that the job needs and fetches its rows.
"""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
from common import QUICK, Site, bundled, cluster, laptop, print_header, print_row
from playwright.sync_api import expect, sync_playwright

import swarmsweep

SMALL = 'name = "small"\ndatasets = ["iris", "wine"]\nseeds = 4\n[params]\niterations = 500'
SMALL += "\n[sobol]\npoints = 8\nc1 = [1, 2]"
PICKED = "study = '{}' AND dataset = 'iris' AND seed < 10"
PROGRESS = "SELECT * FROM progress WHERE study = '{}'"
MEASURES = "SELECT run_id, dataset, config_id, seed, e_t, e_g, rho_f, diversity FROM results WHERE study = '{}'"
RESULTS = "SELECT * FROM results WHERE study = '{}'"
TRACES = "SELECT points FROM results JOIN trace USING (run_id) WHERE study = '{}'"
E_G = f"{TRACES} AND name = 'e_g'"
STATISTICS, FIGURES = "pandas, scipy.stats", "pandas, scipy.stats, matplotlib.pyplot"

COMMANDS = {  # each with its bare script's libraries and rows
    "`status`": (["status", "{}"], "sys", PROGRESS),
    "`sql` on `summary`": (["sql", "SELECT * FROM summary WHERE study = '{}'", "--format", "csv"], "sys", MEASURES),
    "`sql`, a mean curve": (
        ["sql", f"SELECT iteration, avg(t.e_g) FROM results JOIN traces t USING (run_id) WHERE {PICKED} GROUP BY 1"],
        "numpy",
        f"SELECT points FROM results JOIN trace USING (run_id) WHERE {PICKED} AND name = 'e_g'",
    ),
    "`compare`, all pairs": (["compare", "{}", "--by", "c1"], STATISTICS, MEASURES),
    "`compare --at-evaluations`": (["compare", "{}", "--by", "c1", "--at-evaluations", "1000"], STATISTICS, E_G),
    "`plot`": (["plot", "{}", "--out", "plot.pdf"], "pandas, matplotlib.pyplot", MEASURES),
    "`table`": (["table", "{}", "--by", "c1", "--dataset", "iris"], STATISTICS, MEASURES),
    "`importance`": (["importance", "{}"], STATISTICS, MEASURES),
    "`replay --sample 5`": (["replay", "{}", "--sample", "5"], "numpy", PROGRESS),
    "`report`": (["report", "{}"], FIGURES, E_G),
    "`export` to Parquet": (["export", "{}", "--format", "parquet"], "numpy, pyarrow.parquet", TRACES),
}

_FETCH = """
import os, sys, time, sqlalchemy, {modules}
began, db, query = time.perf_counter(), os.environ["DB"], sys.argv[1]
if db.startswith("postgresql"):
    import psycopg2
    psycopg2.connect(db).cursor().copy_expert(f"COPY ({{query}}) TO STDOUT (FORMAT binary)", open("/dev/null", "wb"))
else:
    import sqlite3
    sum(1 for _ in sqlite3.connect(db).execute(query))
print(time.perf_counter() - began)
"""


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def importing(modules: str) -> float:
    return seconds(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True), 1 if QUICK else 5)


def location(site: Site) -> str:
    return site.environment.get("SWARMSWEEP_DB", str(site.folder / "swarmsweep.db"))


def bare(site: Site, name: str, query: str, modules: str | None = None) -> float:
    """The whole script's seconds or, with no modules, its fetch's alone."""
    command = [sys.executable, "-c", _FETCH.format(modules="sys" if QUICK else modules or "sys"), query.format(name)]
    began = time.perf_counter()
    fetch = float(
        subprocess.run(command, env=site.environment | {"DB": location(site)}, check=True, capture_output=True).stdout
    )
    return time.perf_counter() - began if modules else fetch


def beside(own: float, other: float) -> str:
    return f"{own:.2f} ({own / other:.1f})"


def start_up(site: Site) -> None:
    floor = importing("sqlalchemy.orm")
    print_header("start-up", "seconds", "against importing sqlalchemy.orm")
    for command in (["--help"], ["status", "velocity"]):
        best = min(site.run(*command).seconds for _ in range(1 if QUICK else 5))
        print_row(command[0], best, best / floor)


def dashboard(site: Site, name: str) -> tuple[float, ...]:
    """From a fresh server: the first view, all its curves, and a brush up to its statistics, and two pages."""
    server = site.start("dashboard", "--port", 0, stdout=subprocess.PIPE)
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            url = page.url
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
            brush = time.perf_counter() - began
            others = (f"{url}compare?study={name}&by=c1", f"{url}tuning?study={name}")
            return first, curves, brush, *(seconds(partial(page.goto, each)) for each in others)
    finally:
        server.terminate()


def own_data(site: Site) -> None:
    print_header("own CSV file", "a script with `pandas.read_csv`", "`datasets check`", "`predict`", "`run`", "its MB")
    for rows, columns, mark in ((200, 8, "."), (100_000, 100, "."), (100_000, 100, ","))[: 1 if QUICK else 3]:
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns))).add_prefix("x")
        form, path = {"sep": ";" if mark == "," else ",", "decimal": mark}, site.folder / "own.csv"
        frame.assign(y=frame["x0"] * frame["x1"]).to_csv(path, index=False, float_format="%.6g", **form)
        floor = importing(f"pandas; pandas.read_csv({str(path)!r}, **{form})")
        checks = [site.run("datasets", "check", "own.csv", "--target", "y") for _ in range(1 if QUICK else 5)]
        check = min(checks, key=lambda each: each.seconds)
        name = f"own{rows}{ord(mark)}"
        text = f'name = "{name}"\ndatasets = [{{ path = "own.csv", target = "y" }}]\nparams.iterations = 100\n'
        run = site.run("run", site.write("own.toml", text + f"seeds = [{ord(mark)}]"))  # a new run for the same values
        predict = site.run("predict", site.sql(f"SELECT run_id FROM results WHERE study = '{name}'")[0][0], "own.csv")
        times = (beside(each.seconds, floor) for each in (check, predict, run))
        print_row(f"{rows:,} × {columns}" + ", decimal commas" * (mark == ","), floor, *times, run.megabytes)


def studies(lite: Site, server: Site) -> None:
    tiny = bundled("velocity")
    tiny = tiny.replace("points = 2", "points = 8")  # under --quick; importance needs as many
    tiny = re.sub(r"evaluations = \d+", "iterations = 2000\nswarm_size = 3\nhidden = 1", tiny)
    print_header("seconds", "small, SQLite", "small, PostgreSQL", "large, SQLite", "large, PostgreSQL", "most MB")
    moves = []
    for name, text in (("small", SMALL), ("velocity", tiny))[QUICK:]:
        server.run("run", server.write(f"{name}.toml", text))
        move = server.run("transfer", name, "--to", "swarmsweep.db")
        moves += ["", beside(move.seconds, bare(server, name, TRACES, "numpy"))]
    print_row("`transfer` to SQLite", *moves, move.megabytes)

    places = [(site, name) for name in ("small", "velocity") for site in (lite, server)][3 * QUICK :]
    for label, (command, modules, query) in COMMANDS.items():
        cells, peaks = [], []
        for site, name in places:
            timed = min(site.run(*(word.format(name) for word in command)) for _ in range(1 if QUICK else 2))
            cells.append(beside(timed.seconds, min(bare(site, name, query, modules) for _ in range(1 if QUICK else 2))))
            peaks.append(timed.megabytes)
        print_row(label, *cells, max(peaks))

    def print_beside_fetch(label: str, times: Iterable[float], query: str) -> None:
        print_row(label, *(beside(own, bare(*place, query)) for own, place in zip(times, places, strict=True)), "")

    for function, options, query in (
        (swarmsweep.results, {}, RESULTS),
        (swarmsweep.compare, {"by": "c1"}, MEASURES),
        (swarmsweep.table, {"by": "c1", "datasets": ["iris"]}, MEASURES),
        (swarmsweep.plot, {}, MEASURES),
        (swarmsweep.importance, {}, MEASURES),
    ):
        times = (seconds(partial(function, name, db=location(site), **options), 2) for site, name in places)
        print_beside_fetch(f"Python's `{function.__name__}()`", times, query)
    first, curves, brush, compared, tuning = zip(*(dashboard(site, name) for site, name in places), strict=True)
    print_beside_fetch("dashboard: first view", first, MEASURES)
    print_beside_fetch("dashboard: all curves loaded", curves, TRACES)
    print_beside_fetch("dashboard: a brush answered", brush, MEASURES)
    print_beside_fetch("dashboard: Compare, with its figures", compared, MEASURES)
    print_beside_fetch("dashboard: Tuning, with its figures", tuning, MEASURES)


def main() -> None:
    with laptop() as lite, cluster() as (_, stack):
        studies(lite, Site(lite.folder, db=stack.db_url))
        start_up(lite)
        own_data(lite)


if __name__ == "__main__":
    main()
