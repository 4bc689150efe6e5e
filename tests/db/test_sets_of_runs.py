"""A study may hold any set of runs. The database is held against plain sets."""

import itertools
import random
from dataclasses import dataclass, fields, replace

import pytest
from harness import study

from swarmsweep.analysis.results import load
from swarmsweep.db import progress, studies
from swarmsweep.scheduler.submit import submit
from swarmsweep.study.file import parse
from swarmsweep.study.study import Study
from swarmsweep.worker.follow import follow

REPLICATES = list(itertools.product(range(3), range(2)))


@dataclass(frozen=True)
class Uneven(Study):
    rounds: tuple = ()  # of (position, round, replicates)

    def cells(self):
        cells = list(super().cells())
        for number, (position, round_, _) in enumerate(self.rounds):
            yield cells[position]._replace(replicate_set=number, round=round_)

    def replicates(self):
        return [(number, *each) for number, (_, _, replicates) in enumerate(self.rounds) for each in replicates]

    def rows(self):
        ids = [cell.config_id for cell in super().cells()]
        return sorted((ids[position], *each) for position, _, replicates in self.rounds for each in replicates)

    def runs(self):
        """The two variants are alike, so they share their runs."""
        return {(config_id.split()[0], seed, fold) for config_id, seed, fold in self.rows()}


def uneven(name, chance):
    rounds = []
    for position in range(4):
        drawn = chance.sample(REPLICATES, chance.randint(2, 4))
        rounds += [(position, 0, drawn[:1]), (position, 1, drawn[1:])][: chance.randint(1, 2)]
    plain = parse(study(name, iterations=3, more="[grid]\nc1 = [1, 2]\n[variants.a]\n[variants.b]"), name)
    return Uneven(**{each.name: getattr(plain, each.name) for each in fields(plain)}, rounds=tuple(rounds))


@pytest.mark.parametrize("seed", range(2))
def test_uneven_studies_are_counted_computed_shared_moved_and_deleted_run_by_run(user, seed):
    chance = random.Random(seed)
    a, b = uneven("a", chance), uneven("b", chance)
    first, second = (submit(user.database, each) for each in (a, b))
    assert first.estimated[:3] == (len(a.runs()), len(a.runs()), 0)
    assert second.estimated[:3] == (len(b.runs()), len(b.runs() - a.runs()), 0)

    assert follow(user.database, first.study_id, 1).done == len(a.rows())
    assert (user.count("done"), user.count("pending")) == (len(a.runs()), len(b.runs() - a.runs()))
    results = load(user.database, "a")
    assert sorted(results.runs[["config_id", "seed", "_fold"]].itertuples(index=False, name=None)) == a.rows()
    assert (len(results.cells), user.one("SELECT sum(n) FROM summary WHERE study = 'a'")) == (4, len(a.rows()))
    assert "matches" in user.ok(
        "replay", user.one("SELECT min(run_id) FROM study_run WHERE fold = 1 AND state = 'done'")
    )
    assert f"{len(a.runs())} new results" in user.ok("transfer", "a", "--to", "copy.db")

    with user.database.write() as session:
        assert studies.count_unshared_results(session, first.study_id) == len(a.runs() - b.runs())
        studies.delete(session, first.study_id)
        assert progress.of_study(session, second.study_id).total == len(b.rows())
    assert user.one("SELECT count(*) FROM run") == len(b.runs())


def test_a_later_round_only_adds_rows_and_dropping_one_run_keeps_the_earlier_study(user):
    early = uneven("s", random.Random(0))
    later = replace(early, rounds=(*early.rounds, (0, 2, [(9, 0), (9, 1)])))
    submit(user.database, early)
    grown = submit(user.database, later)
    assert (grown.estimated.new, grown.kept_as) == (2, None)
    assert user.sql("SELECT seed, fold FROM study_run WHERE round = 2 ORDER BY fold") == [(9, 0), (9, 1)]
    assert submit(user.database, replace(early, rounds=(*early.rounds, (0, 2, [(9, 0)])))).kept_as == "s@1"
