from hypothesis import given
from hypothesis import strategies as st

from swarmsweep.db.backlog import PendingRun
from swarmsweep.scheduler.batching import BATCH_SECONDS, batches


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0.001, 5), st.booleans()), max_size=5), st.integers(1, 64))
def test_batches_hold_each_run_once_and_one_shape_each(shapes, slots):
    runs = {
        f"{shape}-{seed}": PendingRun(f"{shape}-{seed}", str(shape), seconds, 0, solo and seed == 1)
        for shape, (count, seconds, solo) in enumerate(shapes)
        for seed in range(count)
    }
    found = list(batches(runs.values(), sum(run.seconds for run in runs.values()), slots))
    assert sorted(run_id for batch in found for run_id in batch) == sorted(runs)
    for members in ([runs[run_id] for run_id in batch] for batch in found if len(batch) > 1):
        assert len({run.shape for run in members}) == 1
        assert not any(run.solo for run in members)
        assert sum(run.seconds for run in members) <= 1.5 * BATCH_SECONDS


def test_a_small_study_still_has_a_batch_for_every_core():
    runs = [PendingRun(str(seed), "shape", 0.05, 0, False) for seed in range(30)]
    assert len(list(batches(runs, 1.5, slots=8))) >= 8
