"""Two workers in network namespaces of their own; one is cut off in mid-run, and later joined again. Needs root.

python benchmarks/partition.py
"""

import subprocess
import time
from contextlib import ExitStack

from chaos import compare, unfinished
from common import COMMAND, cluster, laptop

from swarmsweep.db.connection import Database

BRIDGE, NETWORK = "sweepbridge", "10.203.7"
CUT_SECONDS = 25
STUDY = 'name = "s"\ndatasets = ["wine"]\nseeds = 20\n[params]\niterations = 40000\n'


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


def main() -> None:
    with ExitStack() as undo:
        ip(f"link add {BRIDGE} up type bridge")
        undo.callback(ip, f"link delete {BRIDGE}")
        ip(f"address add {NETWORK}.1/24 dev {BRIDGE}")
        site, stack = undo.enter_context(cluster(f"{NETWORK}.1"))
        site.run("submit", site.write("s.toml", STUDY))
        workers = []
        for number in (2, 3):
            ip(f"netns add sweep{number}")
            undo.callback(ip, f"netns delete sweep{number}")
            ip(f"link add sweep{number} up master {BRIDGE} type veth peer name eth0 netns sweep{number}")
            ip(f"-netns sweep{number} address add {NETWORK}.{number}/24 dev eth0")
            ip(f"-netns sweep{number} link set eth0 up")
            command = ["ip", "netns", "exec", f"sweep{number}", *COMMAND, "worker", "--concurrency", "1"]
            workers.append(subprocess.Popen(command, env=site.environment))
            undo.callback(workers[-1].wait)
            undo.callback(workers[-1].terminate)

        database = Database(stack.db_url)

        def holds_runs() -> bool:
            sql = "SELECT 1 FROM run JOIN worker ON worker.id = worker_id WHERE state = 'running' AND worker.pid = :pid"
            with database.read() as session:
                return bool(session.run(sql, pid=workers[0].pid).first())

        while not holds_runs():
            time.sleep(0.05)
        ip("link set sweep2 nomaster")
        began = time.monotonic()
        while holds_runs():
            time.sleep(0.1)
        print(f"Its runs were freed after {time.monotonic() - began:.1f} s")
        time.sleep(max(0, began + CUT_SECONDS - time.monotonic()))
        ip(f"link set sweep2 master {BRIDGE}")
        while unfinished(database):
            time.sleep(0.5)
        workers[1].terminate()  # the worker that was cut off must be able to work again
        site.run("run", site.write("t.toml", 'name = "t"\ndatasets = ["iris"]\nseeds = 2'))
        calm = undo.enter_context(laptop())
        for name in ("s.toml", "t.toml"):
            calm.run("run", site.folder / name)
        print(compare(database, Database(calm.folder / "swarmsweep.db")))


if __name__ == "__main__":
    main()
