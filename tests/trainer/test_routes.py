"""Every route to the sigmoid, whatever this machine would choose, and what users see of the choice."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
from harness import COMMAND, settings_for, study, wait_for
from hypothesis import given
from hypothesis import strategies as st
from networks import assert_plain_forward_pass, networks, random_case

from swarmsweep.core.arrays import aligned
from swarmsweep.datasets.built_in import built_in
from swarmsweep.trainer import processor
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.problems.network import litert_tanh, routes, tiling
from swarmsweep.trainer.problems.network.architecture import Network
from swarmsweep.trainer.problems.network.data import Samples
from swarmsweep.trainer.problems.network.inner_kernel import GradientKernel, HiddenKernel
from swarmsweep.trainer.problems.network.kernel import Kernel
from swarmsweep.trainer.problems.network.routes import ROUTES, route_for, routed
from swarmsweep.trainer.training import Training, train

choose = st.sampled_from
each_route = pytest.mark.parametrize(
    ("route", "dtype"),
    [(route, dtype) for route in ROUTES for dtype in ("float32", "float64") if (route, dtype) != ("litert", "float64")],
)

ON_AVX2 = """from swarmsweep.trainer.problems.network import routes, tiling
from swarmsweep.worker import machine
routes.instructions = tiling.instructions = machine.instructions = lambda: "AVX2"
"""
ON_AVX512 = ON_AVX2.replace("AVX2", "AVX-512")
WITHOUT_FAST = """import sys
sys.modules["ai_edge_litert"] = None
from swarmsweep.trainer.problems.network import litert_tanh
litert_tanh.PACKAGE = "not-installed"
"""
SLOWLY = """import time
from swarmsweep.trainer.recorder import Recorder
record = Recorder.record
Recorder.record = lambda *arguments: (time.sleep(0.02), record(*arguments))[1]
"""


def on_route(case, route):
    settings, network, *rest = case
    return settings, routed(network, route), *rest


def activate(kind, route, nets):
    """What a unit gives for these net inputs."""
    activation = routed(Network.of(1, 1, settings_for("iris", activation=kind, hidden=1)), route).hidden
    values = aligned(nets.shape, nets.dtype)
    with np.errstate(all="ignore"):
        values[:] = activation.slope * nets
        for call in activation.applied_to(values):
            call()
    return activation.shift + activation.gain * values


@each_route
@pytest.mark.parametrize("kind", ["sigmoid", "tanh"])
def test_a_route_follows_the_function_through_saturation_to_infinity_and_nan(route, dtype, kind):
    sizes = np.concatenate([np.linspace(0, 20, 20_001), np.geomspace(1e-44, np.finfo(dtype).max / 2, 5000), [np.inf]])
    nets = np.concatenate([sizes, -sizes, [np.nan]]).astype(dtype)
    with np.errstate(all="ignore"):
        expected = oracle.FUNCTIONS[kind](nets.astype(np.longdouble))
    found = activate(kind, route, nets)
    np.testing.assert_allclose(found, expected, rtol=0, atol=4 * np.finfo(dtype).eps)
    assert np.nanmax(abs(found)) == 1


@each_route
@given(st.integers(0, 70), st.integers(1, 70))
def test_a_values_bits_do_not_depend_on_its_place_or_its_neighbours(route, dtype, start, count):
    source = np.random.default_rng(0)
    nets = (source.normal(size=140) * source.choice([1, 5, 100, np.inf], 140)).astype(dtype)
    part = slice(start, start + count)
    assert activate("sigmoid", route, nets[part]).tobytes() == activate("sigmoid", route, nets)[part].tobytes()


@each_route
@given(networks, choose([1, 17, 203, 2100]), st.integers(1, 3), choose([1, 7]))
def test_a_route_computes_the_plain_forward_pass(route, dtype, params, patterns, outputs, count):
    assert_plain_forward_pass(on_route(random_case(params, patterns, outputs, count), route), dtype)


@each_route
@pytest.mark.parametrize("kind", ["sigmoid", "tanh", "adaptive"])
def test_a_route_holds_for_saturated_and_overflowed_networks(route, dtype, kind):
    settings, network, parts, positions = random_case({"activation": kind, "hidden": 4}, 50, 1, 4)
    positions[:, :, :16] *= 1e4
    positions[:, 1, 0], positions[:, 2, 0] = np.inf, np.nan
    with np.errstate(all="ignore"):
        found = Kernel(routed(network, route), parts, 4, dtype).outputs(positions.astype(dtype))[0, :, 0]
        expected = [oracle.forward(x, parts[0].inputs, network.sizes, settings)[:, 0] for x in positions[0]]
    assert np.isnan(found).all(axis=1).tolist() == [False, False, True, False]
    np.testing.assert_allclose(found, expected, atol=1e4 * np.finfo(dtype).eps)


@each_route
@given(networks, choose(["sigmoid", "tanh", "linear", "relu"]), choose([5, 1100]), st.integers(1, 3))
def test_a_route_gives_the_oracles_gradient(route, dtype, params, kind, patterns, outputs):
    case = random_case(params | {"activation": kind, "hidden": 3}, patterns, outputs, 1)
    settings, network, (part, _), (positions, _) = case
    gradients = np.empty((1, *positions.shape), dtype)
    kernel = GradientKernel(routed(network, route), [part], 1, dtype)
    kernel.errors_and_gradients(positions[None].astype(dtype), gradients)

    def error(position):
        return np.mean((oracle.forward(position, part.inputs, network.sizes, settings) - part.targets) ** 2)

    steps = 1e-8 * np.eye(network.dimensions)
    slopes = [(error(positions[0] + step) - error(positions[0] - step)) / 2e-8 for step in steps]
    np.testing.assert_allclose(gradients[0, 0], slopes, atol=1e-6)


@each_route
def test_a_route_gives_the_hidden_outputs_that_measures_see(route, dtype):
    network = routed(Network.of(1, 1, settings_for("iris", hidden=1)), route)
    inputs = np.linspace(-9, 9, 7)[:, None]
    kernel = HiddenKernel(network, [Samples(inputs, inputs, None)], 1, dtype)
    found = kernel.hidden_outputs(np.array([[[1, 0, 1, 0]]], dtype))
    np.testing.assert_allclose(found[0, 0, 0], oracle.FUNCTIONS["sigmoid"](inputs[:, 0]), atol=1e-6)


@pytest.mark.parametrize("route", ["tanh", "exp"])
def test_whole_runs_follow_the_oracle_on_each_route_of_float64(route):
    data, settings = built_in("glass"), settings_for("glass", iterations=30, precision="float64")
    (outcome,) = train(data, [Run(settings, 0)], route)
    traces = np.column_stack([outcome.traces[name] for name in ("e_t", "e_g", "diversity")])
    np.testing.assert_allclose(traces, oracle.train(data, settings, 0), rtol=1e-6)


@each_route
@pytest.mark.parametrize(
    ("name", "params"),
    [("iris", {}), ("wdbc", {"inertia": 900}), ("sunspots", {"algorithm": "backprop"}), ("wine", {"ensemble_size": 3})],
)
def test_on_each_route_a_run_has_the_bits_that_it_has_alone(route, dtype, name, params):
    runs = [Run(settings_for(name, iterations=30, precision=dtype, **params), seed) for seed in range(7)]
    together = Training(built_in(name), runs, route)
    together.advance()
    assert together.route == route
    for index in (0, 3, 6):
        assert train(built_in(name), [runs[index]], route)[0].differences(together.outcomes[index]) == []


@given(
    networks,
    choose(["AVX-512", "AVX2", "other"]),
    choose([256, 512, 1280, 2048]),
    choose([(67, 2), (700, 90), (4500, 70), (9000, 3)]),
)
def test_the_tiles_of_any_processor_compute_the_plain_forward_pass(params, instructions, kilobytes, shape):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiling, "instructions", lambda: instructions)
        patch.setattr(tiling, "cache_bytes", lambda: 1024 * kilobytes)
        case = random_case(params | {"activation": "sigmoid"}, shape[0], 2, 5, shape[1])
        assert_plain_forward_pass(on_route(case, "litert"), "float32")


def test_the_cache_is_read_from_the_system(monkeypatch, tmp_path):
    monkeypatch.setattr(processor, "_CACHES", tmp_path)
    assert processor.cache_bytes.__wrapped__() == 512 * 1024
    for index, (level, size) in enumerate([(1, "48K"), (2, "1280K"), (3, "32768K")]):
        (folder := tmp_path / f"index{index}").mkdir()
        (folder / "level").write_text(f"{level}\n")
        (folder / "size").write_text(f"{size}\n")
    assert processor.cache_bytes.__wrapped__() == 1280 * 1024


def test_the_instructions_are_those_that_numpy_may_use(laptop, real_processes):
    flags = Path("/proc/cpuinfo").read_text().split()
    code = "from swarmsweep.trainer.processor import instructions; print(instructions())"

    def found(disabled):
        environment = laptop.environment | {"NPY_DISABLE_CPU_FEATURES": disabled}
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()

    below = "AVX2" if "avx2" in flags else "other"
    assert found("") == ("AVX-512" if "avx512dq" in flags else below)
    assert found("X86_V4 AVX512_ICL AVX512_SPR AVX512_SKX AVX512F") == below


@pytest.mark.parametrize(
    ("instructions", "installed", "params", "expected"),
    [
        ("AVX2", True, {"swarm_size": 2}, "litert"),
        ("AVX2", True, {"precision": "float64"}, "exp"),
        ("AVX2", False, {}, "exp"),
        ("AVX2", True, {"activation": "linear"}, None),
        ("other", True, {"activation": "relu"}, "litert"),
        ("AVX-512", True, {}, "litert"),
        ("AVX-512", True, {"swarm_size": 2}, "tanh"),
        ("AVX-512", True, {"precision": "float64"}, "tanh"),
        ("AVX-512", False, {}, "tanh"),
    ],
)
def test_the_route_follows_the_processor_the_installation_and_the_shape(
    monkeypatch, instructions, installed, params, expected
):
    monkeypatch.setattr(routes, "instructions", lambda: instructions)
    monkeypatch.setattr(litert_tanh, "installed_version", lambda: installed)
    assert route_for(built_in("iris"), settings_for("iris", **params)) == expected


def test_a_plain_install_trains_says_once_what_would_help_and_stores_its_route(laptop, real_processes):
    laptop.patch_python(ON_AVX2 + WITHOUT_FAST)
    assert "fast" not in laptop.call("run", laptop.write(study("relu", more='activation = "relu"'))).stderr
    assert laptop.call("run", laptop.write(study())).stderr.count('pip install ".[fast]"') == 1
    assert "fast" not in laptop.call("run", "study.toml").stderr  # nothing is left to compute
    assert laptop.sql("SELECT DISTINCT route FROM runs") == [("exp",)]

    laptop.patch_python(ON_AVX2)
    assert "matches" in laptop.ok("replay", laptop.one("SELECT min(run_id) FROM results"))
    assert laptop.call("run", laptop.write(study(seeds=3))).stderr.strip() == "s: 3/3 runs"
    run_id, versions = laptop.sql("SELECT run_id, versions FROM runs WHERE route = 'litert'")[0]
    assert json.loads(versions)["litert"] == litert_tanh.installed_version()
    laptop.ok("report", "s")
    assert "<td>litert</td>" in re.sub(r"<td [^>]*>", "<td>", (laptop.folder / "report/index.html").read_text())

    laptop.patch_python(ON_AVX2 + WITHOUT_FAST)
    assert "The route was litert and is now exp" in laptop.refused("replay", run_id)


@pytest.mark.parametrize(("machine", "times"), [(ON_AVX2, 1), (ON_AVX512, 0)], ids=["AVX2", "AVX-512"])
def test_a_worker_says_once_what_would_help_much(cluster, machine, times):
    cluster.patch_python(machine + WITHOUT_FAST)
    cluster.ok("submit", cluster.write(study()))
    log = cluster.call("worker", "--concurrency", 2, "--exit-when-idle", "--idle-seconds", 0).stderr
    assert (log.count("`fast`"), cluster.count("done")) == (times, 2)


def interrupt(user):
    user.set(checkpoint_seconds=0.1)
    running = user.start("run", user.write(study(seeds=1, iterations=2000)))
    wait_for(lambda: user.one("SELECT count(*) FROM checkpoint"))
    running.terminate()
    running.wait()
    return user.one("SELECT iteration FROM checkpoint")


def test_a_resumed_run_keeps_its_route_and_so_its_bits(laptop, real_processes):
    laptop.patch_python(ON_AVX2 + WITHOUT_FAST + SLOWLY)
    interrupt(laptop)
    laptop.patch_python(ON_AVX2)
    laptop.ok("run", "study.toml")
    assert laptop.sql("SELECT route, resumed_from FROM runs") == [("exp", None)]
    assert "matches" in laptop.ok("replay", laptop.one("SELECT run_id FROM runs"))


def test_a_run_that_had_to_change_its_arithmetic_says_so(user, real_processes):
    user.patch_python(ON_AVX2 + SLOWLY)
    iteration = interrupt(user)
    user.patch_python(ON_AVX2 + WITHOUT_FAST)
    assert "on another processor, route or version" in user.call("run", "study.toml").stderr
    ((run_id, route, resumed_from),) = user.sql("SELECT run_id, route, resumed_from FROM runs")
    (earlier,) = json.loads(resumed_from)
    assert (earlier["until"], earlier["arithmetic"]["route"], route) == (iteration, "litert", "exp")
    assert re.search(f"up to iteration {iteration}: .* route litert", user.refused("replay", run_id))


def outside_calls(user, *command):
    """The system calls by which a command and its children reach a network, or write outside the user's folder."""
    (home := user.folder / "home").mkdir(exist_ok=True)
    environment = {name: value for name, value in user.environment.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    log = user.folder / "calls.txt"
    tracer = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=%network,%file", "--output", log]
    subprocess.run([*tracer, *command], cwd=user.folder, env=environment, check=True)
    calls = [line.split(maxsplit=1)[1] for line in log.read_text().splitlines()]
    assert any("libpywrap_litert" in call for call in calls), "LiteRT was not used"

    # The database, /dev/null, nameless files, and the probes by which Python and joblib try a folder and a semaphore.
    ours = rf'"({re.escape(user.db)}[^"]*|/dev/null|/dev/shm/sem\.[^"]*)"|O_TMPFILE|"/tmp/\w{{8}}"'
    writes = r"^(creat|mkdir|mknod|rename|link|symlink|setxattr)|O_WRONLY|O_RDWR|O_CREAT"
    return [
        call
        for call in calls
        if re.match(r"socket\(AF_INET|connect|sendto|sendm", call)
        or (re.search(writes, call) and not re.search(ours, call))
    ]


ESTIMATORS = """
import numpy as np, swarmsweep
X = np.random.default_rng(0).random((200, 2))
swarmsweep.SwarmRegressor(evaluations=500).fit(X, X.sum(axis=1)).predict(X)
swarmsweep.SwarmClassifier(evaluations=500).fit(X, X[:, 0] > 0.5).predict(X)
"""


def test_a_run_sends_nothing_and_leaves_nothing_behind(laptop, real_processes):
    assert outside_calls(laptop, COMMAND, "run", laptop.write(study(iterations=500))) == []
    assert laptop.sql("SELECT DISTINCT route FROM runs") == [("litert",)]


def test_the_estimators_send_nothing_and_leave_nothing_behind(laptop, real_processes):
    assert outside_calls(laptop, sys.executable, "-c", ESTIMATORS) == []


def test_the_estimators_print_nothing_and_need_no_standard_error(real_processes):
    assert subprocess.run([sys.executable, "-c", ESTIMATORS], capture_output=True, check=True).stderr == b""
    subprocess.run([sys.executable, "-c", f"import os\nos.close(2)\n{ESTIMATORS}"], check=True)


def test_the_watch_on_system_calls_would_see_a_report_and_an_identifier(laptop, real_processes):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        leak = f"""import pathlib, socket
socket.create_connection({listener.getsockname()})
(pathlib.Path.home() / "device-id").write_text("1")"""
        seen = "\n".join(outside_calls(laptop, sys.executable, "-c", ESTIMATORS + leak))
    assert "connect(" in seen
    assert "device-id" in seen
