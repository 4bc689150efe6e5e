"""The protocol itself, in any order of events, on both databases."""

import random
from contextlib import ExitStack, closing, nullcontext

import psycopg2
import pytest
from harness import study

from swarmsweep.db import claims, results
from swarmsweep.db.claims import LeaseHolder
from swarmsweep.db.connection import Database
from swarmsweep.db.results import Finished
from swarmsweep.scheduler.submit import submit
from swarmsweep.study.file import parse
from swarmsweep.trainer.optimiser import Run
from swarmsweep.trainer.training import train


@pytest.mark.parametrize("seed", range(3))
def test_only_the_latest_claim_can_commit_and_only_once(user, seed, monkeypatch):
    for limit in ("LOSSES_BEFORE_ISOLATION", "MAX_LOSSES"):
        monkeypatch.setattr(claims, limit, 1000)
    parsed, chance = parse(study(seeds=12, iterations=2), "s"), random.Random(seed)
    submit(user.database, parsed)
    (outcome,) = train(parsed.datasets["iris"].data, [Run(next(parsed.cells()).settings, 0)])
    ids = [row[0] for row in user.sql("SELECT id FROM run")]
    every_claim, standing, done = [], {}, {}
    for _ in range(150):
        event = chance.choice(["claim", "claim", "commit", "release", "expire"])
        with user.database.write() as session:
            if event == "claim":
                asked = chance.sample(ids, 3)
                won = claims.claim(session, asked, LeaseHolder("w", 1), lease=-1)
                assert {claim.run_id for claim in won} == set(asked) - standing.keys() - done.keys()
                standing |= {claim.run_id: claim for claim in won}
                every_claim += won
            elif event == "expire":
                claims.expire_leases(session, interval=0, grace=1e10)
                standing.clear()
            elif every_claim:
                claim = chance.choice(every_claim[-8:])
                stands = standing.get(claim.run_id) == claim
                if event == "release":
                    claims.release(session, [claim])
                else:
                    assert results.commit(session, {claim: Finished(outcome, 1.0)}, "w") == stands
                    done |= {claim.run_id: claim.attempt} if stands else {}
                if stands:
                    del standing[claim.run_id]
    assert dict(user.sql("SELECT run_id, attempts FROM result")) == done != {}
    assert user.count("running") == len(standing)
    assert user.one("SELECT max(failures) FROM run") == 0


def test_on_a_crowded_server_every_transaction_takes_a_turn_and_leaves_no_connection(cluster):
    turns = []
    with ExitStack() as crowd:
        for _ in range(30):
            crowd.enter_context(closing(psycopg2.connect(cluster.db)))
        database = Database(cluster.db, connection_slot=lambda: nullcontext(turns.append(1)))
        backends = set()
        for _ in range(3):
            with database.write() as session:
                backends.add(session.run("SELECT pg_backend_pid()").scalar())
    assert len(turns) == len(backends) == 3
