"""A race's rounds as JSON."""

import json
from collections.abc import Sequence

import numpy as np

from swarmsweep.tuning.race import Round


def to_json(history: Sequence[Round]) -> str:
    return json.dumps(
        [
            [points, seeds.start, seeds.stop, last, None if scores is None else scores.tolist()]
            for points, seeds, last, scores in history
        ]
    )


def from_json(text: str) -> list[Round]:
    return [
        Round(list(map(tuple, points)), range(start, stop), last, None if scores is None else np.array(scores, float))
        for points, start, stop, last, scores in json.loads(text)
    ]
