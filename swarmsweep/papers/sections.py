"""What a report gains when its study is one of the papers'."""

import pandas as pd

from swarmsweep.analysis.answer import Answer
from swarmsweep.analysis.contents import Chapter, Section
from swarmsweep.core.formatting import pluralise
from swarmsweep.papers import ensemble_paper, published, thesis_conclusions


def add_paper_sections(chapters: list[Chapter]) -> str:
    """Return a sentence on all of them together, if there is one."""
    tables = []
    for chapter in chapters:
        if (original := published.original_of(chapter.results)) in thesis_conclusions.CONCLUSIONS:
            tables.append(_add_thesis(chapter, str(original)))
        elif original and len(chapter.results.levels("variant")) > 1:
            _add_ensemble_paper(chapter)
    return _agreement(pd.concat(tables)) if tables else ""


def _agreement(cells: pd.DataFrame) -> str:
    e_t, e_g = (published.agreement(cells, measure) for measure in ("e_t", "e_g"))
    text = "On real data, {} of the {} published e_t means agree with ours, and {} of the {} e_g means, a weaker test."
    return text.format(*e_t, *e_g) * bool(e_t[1])


def _add_ensemble_paper(chapter: Chapter) -> None:
    hypotheses = ensemble_paper.hypotheses(chapter.results)
    first, *others = ensemble_paper.findings(hypotheses)
    chapter.answers.insert(0, Answer(first, tuple(others)))
    chapter.sections.insert(0, Section("Beside the paper", items=[hypotheses, ensemble_paper.beside(chapter.results)]))


def _add_thesis(chapter: Chapter, original: str) -> pd.DataFrame:
    beside = published.beside(chapter.results, original)
    judged = thesis_conclusions.table(original, thesis_conclusions.Evidence(chapter.results, chapter.overfitting))
    supported = int((judged.data["our runs"] == "supported").sum())
    support = f"Our runs support {supported} of the thesis's {pluralise(len(judged.data), 'conclusion')} here."
    sentences = list(filter(None, [_agreement(beside), support]))
    chapter.answers.insert(0, Answer(" ".join(sentences)))
    section = Section("Beside the thesis", sentences=sentences, items=[judged, published.table(beside)])
    chapter.sections.insert(0, section)
    return beside
