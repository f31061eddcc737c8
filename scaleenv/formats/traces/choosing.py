"""Which of a file's series `--column` means."""

from fnmatch import fnmatchcase
from pathlib import Path

from scaleenv.errors import InputError, suggest
from scaleenv.formats.series_names import parse_selector
from scaleenv.formats.traces.columns import spell_names
from scaleenv.formats.traces.series import Series


def choose(path: Path, found: list[Series], wanted: str | None, flag: str) -> list[Series]:
    """One series, or those to add up if `wanted` is `sum` or `sum(...)`."""
    wanted = (wanted or "").strip()
    chosen = _named(found, wanted) if wanted else _without_other_statistics(found)
    if not chosen and wanted.lower() == "sum":
        return _without_other_statistics(found)
    is_sum = not chosen and wanted.lower().startswith("sum(") and wanted.endswith(")")
    if is_sum and (summed := matching(found, wanted[4:-1])):
        return _without_other_statistics(summed)
    chosen = chosen or _without_other_statistics(matching(found, wanted))
    if len(chosen) == 1:
        return chosen
    if not chosen:
        names = [series.name for series in found]
        advice = suggest(wanted, names)
        advice = advice if advice.endswith("?") else f"choose from {spell_names(names)}"
        raise InputError(f"{path}: {flag} {wanted!r} is no column or series; {advice}")
    names = [series.name for series in chosen]
    problem = f"{wanted!r} matches {len(names):,}" if wanted else f"holds {len(names):,}"
    total = f"sum({wanted})" if wanted else "sum"
    raise InputError(
        f"{path}: {problem} series; pass {flag} with one of {spell_names(names)}, "
        f"or with {total!r} for their total{_shorter_way(chosen)}"
    )


def matching(found: list[Series], selector: str) -> list[Series]:
    """By a metric or a label's value, then by labels in braces. `*` stands for any text."""
    if "=" in selector and "{" not in selector and not _named(found, selector):
        selector = f"{{{selector}}}"
    word, matchers = parse_selector(selector)

    def fits(series: Series) -> bool:
        called = (series.name, series.title, series.figures.name, *series.labels.values())
        labels = {label.casefold(): value for label, value in series.labels.items()}
        labels.setdefault("__name__", series.title)
        return (not word or any(_is_like(name, word) for name in called)) and all(
            _is_like(labels.get(matcher.label.casefold(), ""), matcher.value) == matcher.is_equal
            for matcher in matchers
        )

    return list(filter(fits, found))


def _named(found: list[Series], name: str) -> list[Series]:
    exact = [series for series in found if series.name == name]
    return exact or [series for series in found if series.name.casefold() == name.casefold()]


def _is_like(text: str, pattern: str) -> bool:
    only_stars = pattern.casefold().replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(text.casefold(), only_stars)


def _without_other_statistics(found: list[Series]) -> list[Series]:
    """Of CloudWatch's statistics for a count, only `Sum` counts."""
    sums = [s for s in found if s.unit == "Count" and s.labels.get("statistic") == "Sum"]
    summed = {series.title for series in sums}
    return [s for s in found if s in sums or s.source != "cloudwatch" or s.title not in summed]


def _shorter_way(found: list[Series]) -> str:
    """Long names are cut short in messages, so name a label that tells them apart."""
    if max(len(series.name) for series in found) > 40:
        for label, value in found[0].labels.items():
            if all(series.labels.get(label) != value for series in found[1:]):
                return f"; a label is enough, as in '{label}={value}'"
    return ""
