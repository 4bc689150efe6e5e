"""Data sets, checkpoints and weights as bytes, in numpy's own formats. Nothing is ever pickled."""

import dataclasses
import io
import json
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from swarmsweep.core.arrays import Array
from swarmsweep.db import bulk
from swarmsweep.db.connection import Session
from swarmsweep.trainer.problem import ProblemData, problem_type


def pack(arrays: Mapping[str, Array]) -> bytes:
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, **arrays)
    return stream.getvalue()


def unpack(content: bytes) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def store_dataset(session: Session, dataset_id: str, data: ProblemData) -> None:
    if session.run("SELECT 1 FROM dataset WHERE id = :id", id=dataset_id).first():
        return
    values = {each.name: getattr(data, each.name) for each in dataclasses.fields(cast(Any, data))}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    description = {name: value for name, value in values.items() if name not in arrays}
    bulk.insert(
        session, "dataset", ("id", "description", "arrays"), [(dataset_id, json.dumps(description), pack(arrays))]
    )


def load_dataset(session: Session, dataset_id: str) -> Any:
    description, arrays = session.run(
        "SELECT CAST(description AS text), arrays FROM dataset WHERE id = :id", id=dataset_id
    ).one()
    fields = json.loads(description) | unpack(arrays)
    return problem_type(fields["task"]).data_type(**fields)
