"""Code that tests plant in a user's processes, so that a fault finds them at a known point."""

from harness import study, wait_for

from swarmsweep.core.errors import UnavailableError

# Training that takes its time without using a core, so that a fault finds it at work.
SLOW = """
import sys, time
if "swarmsweep.worker.child" in sys.orig_argv:
    from swarmsweep.trainer.recorder import Recorder
    record = Recorder.record
    Recorder.record = lambda *arguments: (time.sleep({pause}), record(*arguments))[1]
"""
BUSY = study(datasets='["iris", "henon", "wine"]', seeds=3, iterations=100, more='[grid]\nalgorithm = ["pso", "gcpso"]')
LONG = study(seeds=1, iterations=600, more='algorithm = "gcpso"')


# Training that waits, before each group of runs, until `condition` holds or it is told to stop.
GATED = """
import os, pathlib, sys, time
if "swarmsweep.worker.child" in sys.orig_argv:
    from swarmsweep.trainer.training import Training
    advance, groups = Training.advance, []
    def gated(training, pause):
        pathlib.Path(f"started-{{os.getpid()}}").touch()
        while not ({condition}) and not pause():
            time.sleep(0.01)
        groups.append(training)
        return advance(training, pause)
    Training.advance = gated
"""


def slowed(user, text=BUSY, lease=2, pause=0.004):
    user.patch_python(SLOW.format(pause=pause), in_children=True)
    user.set(lease_seconds=lease)
    user.write(text)
    return user


def finish(user):
    def finished():
        try:
            return user.one("SELECT count(*) FROM run WHERE state <> 'done'") == 0
        except UnavailableError:
            return False

    wait_for(finished, 90)
    user.assert_undisturbed()
    assert user.one("SELECT max(failures) FROM run") == 0
