"""Fusion by the mean log-probability of runs. Settings choose the members: scores never do."""

from collections.abc import Sequence
from dataclasses import replace

from asc.errors import UserError, listing
from asc.evaluation.predictions import fuse
from asc.evaluation.report.systems import Cohort, System
from asc.evaluation.runs.naming import matches
from asc.evaluation.runs.stored import Result
from asc.iterables import index_by


def fuse_results(results: Sequence[Result]) -> Result:
    first = results[0]
    if any(result.test != first.test for result in results):
        raise UserError(f"in fold {first.fold} they were tested on different clips")
    if any(result.predictions.classes != first.predictions.classes for result in results):
        raise UserError("they know different classes")
    return replace(first, seed=None, predictions=fuse([result.predictions for result in results]))


def fuse_systems(members: Sequence[System], name: str) -> System:
    """Runs are fused fold by fold, as another fold's model has trained on the clips, unless all test the same ones."""
    results = [result for member in members for result in member.results]
    runs = [run for member in members for run in member.runs]
    if _share_one_test(results):
        fused = [replace(fuse_results(results), fold="all")]
    else:
        folds = [fold for fold in members[0].folds if all(fold in member.folds for member in members)]
        if not folds:
            raise UserError("they have no fold in common")
        by_fold = index_by(results, lambda result: result.fold)
        fused = [fuse_results(by_fold[fold]) for fold in folds]
        runs = [run for run in runs if run.fold in folds]
    row, size = (f"{members[0].row} fusion", members[0].size) if len(members) == 1 else (name, None)
    return System(name, row, size, fused, runs, [member.name for member in members])


def with_fusions(
    cohorts: Sequence[Cohort], choices: Sequence[Sequence[str]] | None, skip_absent: bool, seeds: int | None = None
) -> tuple[list[Cohort], list[str]]:
    """Add each system's fusion over its seeds, and the chosen fusions, or by default that of all. Also give notes."""
    notes = []
    chosen: list[list[list[System]]] = [[] for _ in cohorts]
    for selectors in choices or []:
        found = [_select(cohort.systems, selectors) for cohort in cohorts]
        for own, members in zip(chosen, found, strict=True):
            own += [members] if members else []
        if not any(found):
            problem = _why_not_found(cohorts, selectors)
            if not skip_absent:
                names = listing(system.name for cohort in cohorts for system in cohort.systems)
                raise UserError(f"{problem} Set fuse= to models, or to systems of one dataset:{names}")
            notes.append(f"{problem} That fusion is left out.")

    extended = []
    for cohort, asked in zip(cohorts, chosen, strict=True):
        wanted = [([system], False) for system in cohort.systems if _has_runs_to_fuse(system)]
        if choices is None and len(cohort.systems) > 1:
            wanted.append((cohort.systems, False))
        fusions = {}
        for members, explicit in [*wanted, *((members, not skip_absent) for members in asked)]:
            name = _name(members, cohort, among_several=len(cohorts) > 1)
            try:
                fusions[name] = fuse_systems([_lowest_seeds(member, seeds) for member in members], name)
            except UserError as error:
                problem = f"The runs of '{name}' cannot be fused: {error}. Train them on the same data and folds."
                if explicit:
                    raise UserError(problem) from error
                notes.append(problem)
        extended.append(replace(cohort, systems=[*cohort.systems, *fusions.values()]))
    return extended, notes


def _lowest_seeds(system: System, count: int | None) -> System:
    kept = sorted({run.seed for run in system.runs})[:count]
    results = [result for result in system.results if result.seed in kept]
    return replace(system, results=results, runs=[run for run in system.runs if run.seed in kept])


def _share_one_test(results: Sequence[Result]) -> bool:
    return len({result.fold for result in results}) > 1 and len({result.test for result in results}) == 1


def _has_runs_to_fuse(system: System) -> bool:
    return len(system.results) > len(system.folds) or _share_one_test(system.results)


def _named(systems: Sequence[System], selector: str) -> list[System]:
    exact = [system for system in systems if system.name == selector]
    return exact or [system for system in systems if matches(selector, system.settings)]


def _select(systems: Sequence[System], selectors: Sequence[str]) -> list[System]:
    """The systems that the selectors name, or none if one of them names nothing."""
    found = [_named(systems, selector) for selector in selectors]
    names = {system.name for named in found for system in named}
    return [system for system in systems if system.name in names] if all(found) else []


def _why_not_found(cohorts: Sequence[Cohort], selectors: Sequence[str]) -> str:
    if absent := [each for each in selectors if not any(_named(cohort.systems, each) for cohort in cohorts)]:
        return f"No system is {' or '.join(map(repr, absent))}."
    return f"{' and '.join(map(repr, selectors))} were not trained and tested on the same clips."


def _name(members: Sequence[System], cohort: Cohort, among_several: bool) -> str:
    if len(members) == 1:
        return f"{members[0].name} fusion"
    if len(members) == len(cohort.systems) > 2:
        return f"fusion of all {len(members)}" + f" ({cohort.title})" * among_several
    return f"fusion of {' + '.join(member.name for member in members)}"
