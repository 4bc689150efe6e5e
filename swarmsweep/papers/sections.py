"""What a report gains when its study is one of the papers'."""

from swarmsweep.analysis.contents import Chapter, Section
from swarmsweep.core.formatting import pluralise
from swarmsweep.papers import ensemble_paper, published, thesis_conclusions


def add_paper_sections(chapters: list[Chapter]) -> str:
    """Return a sentence on all of them together, if there is one."""
    agreements = []
    for chapter in chapters:
        if (original := published.original_of(chapter.results)) in thesis_conclusions.CONCLUSIONS:
            agreements.append(_add_thesis(chapter, str(original)))
        elif original and len(chapter.results.levels("variant")) > 1:
            _add_ensemble_paper(chapter)
    return _agreement(sum(agree for agree, _ in agreements), sum(tested for _, tested in agreements))


def _agreement(agree: int, tested: int) -> str:
    return f"{agree} of the {tested} published e_t and e_g means on real data agree with ours." * bool(tested)


def _add_ensemble_paper(chapter: Chapter) -> None:
    hypotheses = ensemble_paper.hypotheses(chapter.results)
    chapter.findings[:0] = ensemble_paper.findings(hypotheses)
    chapter.sections.insert(0, Section("Beside the paper", items=[hypotheses, ensemble_paper.beside(chapter.results)]))


def _add_thesis(chapter: Chapter, original: str) -> tuple[int, int]:
    beside = published.beside(chapter.results, original)
    judged = thesis_conclusions.table(original, thesis_conclusions.Evidence(chapter.results, chapter.overfitting))
    supported, counts = int((judged.data["our runs"] == "supported").sum()), published.agreement(beside)
    support = f"Our runs support {supported} of the thesis's {pluralise(len(judged.data), 'conclusion')} here."
    chapter.findings[:0] = sentences = list(filter(None, [_agreement(*counts), support]))
    chapter.headline_findings = len(sentences)
    section = Section("Beside the thesis", sentences=sentences, items=[judged, published.table(beside)])
    chapter.sections.insert(0, section)
    return counts
