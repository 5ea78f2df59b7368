"""Groups runs into systems, and systems into the cohorts within which they may be fused and compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from asc.evaluation.runs.naming import SIZE, Flat, as_typed, dataset_name, name_systems
from asc.evaluation.runs.stored import Fold, Result, StoredRun, natural
from asc.files import digest
from asc.iterables import index_by


@dataclass(frozen=True)
class System:
    """The results of one set of settings, or of a fusion."""

    name: str
    row: str  # in the table of models by K
    size: int | None
    results: list[Result]
    runs: list[StoredRun]
    members: list[str] = field(default_factory=list)  # of a fusion

    @property
    def settings(self) -> Flat:
        return self.runs[0].settings

    @property
    def folds(self) -> list[Fold]:
        return sorted({result.fold for result in self.results}, key=natural)

    @property
    def missing_folds(self) -> list[int]:
        trained = {run.fold for run in self.runs}
        expected = {fold for run in self.runs for fold in run.facts["folds"]}
        return [] if trained == {"all"} else sorted(expected - trained)

    @property
    def flags(self) -> list[str]:
        """Why its scores may not be what they seem."""
        flags = []
        if self.missing_folds:
            flags.append(f"missing folds: {', '.join(map(str, self.missing_folds))}")
        if not self.members:
            for seed, own in index_by(self.results, lambda result: result.seed).items():
                if lacking := [str(fold) for fold in self.folds if fold not in {result.fold for result in own}]:
                    flags.append(f"seed {seed} is missing folds: {', '.join(lacking)}")
            if len({run.facts["source"] for run in self.runs}) > 1:
                flags.append("its runs differ in their source code: repeat the sweep")
        return flags


@dataclass(frozen=True)
class Cohort:
    """Systems that were trained on one dataset, and tested on the same clips in the same way."""

    title: str
    systems: list[System]
    synthetic: bool


def group_into_cohorts(results: Sequence[tuple[StoredRun, Result]]) -> list[Cohort]:
    families = list(index_by(results, lambda pair: digest(pair[0].settings)).values())
    names = name_systems([family[0][0].settings for family in families])
    systems = [
        System(name, row, family[0][0].settings.get(SIZE), [result for _, result in family], [run for run, _ in family])
        for (name, row), family in zip(names, families, strict=True)
    ]
    cohorts: list[list[System]] = []
    for system in sorted(systems, key=lambda system: (natural(system.row), system.size or 0)):
        if fitting := next((cohort for cohort in cohorts if all(_alike(system, other) for other in cohort)), None):
            fitting.append(system)
        else:
            cohorts.append([system])
    titles = [_title(cohort) for cohort in cohorts]
    return [
        Cohort(
            title if titles.count(title) == 1 else f"{title}, version {titles[:number].count(title) + 1}",
            cohort,
            any(run.facts["synthetic"] for system in cohort for run in system.runs),
        )
        for number, (title, cohort) in enumerate(zip(titles, cohorts, strict=True))
    ]


def _alike(one: System, other: System) -> bool:
    audio = {result.fold: result.audio for result in one.results}
    return (
        all(one.settings.get(key) == other.settings.get(key) for key in ("data.validation", "data.decision_seconds"))
        and one.runs[0].facts["dataset"] == other.runs[0].facts["dataset"]
        and all(audio.get(result.fold, result.audio) == result.audio for result in other.results)
    )


def _title(systems: Sequence[System]) -> str:
    settings = systems[0].settings
    parts = [dataset_name(settings)]
    for key in ("layout", "label", "groups"):
        values = [system.settings.get(f"data.{key}") for system in systems]
        if None not in values:
            parts.append(f"{key}={as_typed(values[0])}")
    if settings.get("data.validation"):
        parts.append("validation")
    if seconds := settings.get("data.decision_seconds"):
        parts.append(f"blocks of {seconds} s")
    return ", ".join(parts)
