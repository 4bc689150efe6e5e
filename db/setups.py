"""Stored setups: a data set with settings."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from swarmsweep.core.registry import registry
from swarmsweep.core.settings import Settings
from swarmsweep.db.bulk import chunks
from swarmsweep.db.connection import Session
from swarmsweep.trainer.problem import problem_type


class Setup(NamedTuple):
    id: str
    dataset_id: str
    settings: Settings
    method_version: int


def settings_reader(session: Session) -> Callable[[str, str], Settings]:
    """A function of a setup's data set id and its `params` as text."""

    @cache
    def task_of(dataset_id: str) -> str:
        sql = "SELECT CAST(description AS text) FROM dataset WHERE id = :id"
        return json.loads(session.run(sql, id=dataset_id).scalar_one())["task"]

    return lambda key, params: problem_type(task_of(key)).settings_type.load(task_of(key), json.loads(params))


def of_runs(session: Session, run_ids: list[str]) -> dict[str, Setup]:
    """By run id."""
    rows = session.run(
        """SELECT run.id, setup.id, dataset_id, CAST(params AS text), method_version
        FROM run JOIN setup ON setup.id = run.setup_id WHERE run.id IN :ids""",
        ids=run_ids,
    ).all()
    read = cache(settings_reader(session))
    return {run: Setup(key, data, read(data, params), version) for run, key, data, params, version in rows}


def one_of_each_shape(session: Session, study_id: int) -> list[Settings]:
    rows = session.run(
        """SELECT dataset_id, CAST(params AS text) FROM setup WHERE id IN (
            SELECT min(setup.id) FROM cell JOIN setup ON setup.id = setup_id WHERE study_id = :id GROUP BY shape)""",
        id=study_id,
    ).all()
    read = settings_reader(session)
    return [read(*row) for row in rows]


def write_defaults(session: Session, names: Collection[str]) -> None:
    """Loading fills in newer parameters by itself. This has the views show them too, wherever they apply."""
    names = registry.built_in.keys() & registry.parameters.keys() & set(names)  # a changed plug-in makes new setups
    if not names:
        return
    read, lacking = settings_reader(session), defaultdict(list)
    for key, dataset_id, params in session.stream("SELECT id, dataset_id, CAST(params AS text) FROM setup"):
        settings, stored = read(dataset_id, params), json.loads(params)
        if added := {name: settings[name] for name in names if name in settings and name not in stored}:
            lacking[json.dumps(added)].append(key)
    merged = "params || CAST(:more AS jsonb)" if session.postgres else "json_patch(params, :more)"
    for more, keys in lacking.items():
        for ids in chunks(keys):
            session.run(f"UPDATE setup SET params = {merged} WHERE id IN :ids", more=more, ids=ids)
