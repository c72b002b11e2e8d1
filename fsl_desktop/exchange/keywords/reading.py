"""A folder's keywords as labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from fsl_desktop.errors import FslError, cause
from fsl_desktop.exchange.keywords.embedded import embedded_in
from fsl_desktop.exchange.keywords.sidecars import Sidecars
from fsl_desktop.exchange.keywords.xmp import WHOLE_PATH, Keywords, Steps, split
from fsl_desktop.exchange.readers.imported import ImportedLabels
from fsl_desktop.exchange.readers.named import Importing, NamedLabel, matched
from fsl_desktop.media.find import folded, scan
from fsl_desktop.project.records import Status
from fsl_desktop.support.formatting import quoted
from fsl_desktop.support.progress import Check

_MOST_PARENTS = 4  # that are offered
_EVERY = "every keyword"


def read(folder: Path, reading: Importing, parent: str) -> ImportedLabels:
    """With a `parent`, only the keywords that lie under it."""
    found, sidecars = dict[str, Keywords](), Sidecars()
    for file in scan(folder, check=reading.check, videos=reading.videos):
        try:
            if not file.is_placeholder and (own := keywords_of(folder / file.path, sidecars)).paths:
                found[file.path] = own
        except (OSError, ValueError) as error:
            reading.problems.append(f"The keywords of {file.path} cannot be read: {cause(error)}.")
    if not found:
        raise FslError(" ".join([f"No picture in {folder} has a keyword.", *reading.problems[:3]]))
    parent = parent or _chosen_parent(found, reading)
    below = {name: _under(split(parent), each.paths) for name, each in found.items()}
    if not any(below.values()):
        known = quoted(_parents(found), 10)
        raise FslError(
            f"No keyword in {folder} lies under “{parent}”. "
            + (f"There are some under {known}." if known else "None lies under another.")
        )
    names = _names(path for paths in below.values() for path in paths)
    rows, place = list[NamedLabel](), str(folder.resolve())
    for name, paths in below.items():
        is_checked = "checked" in reading.choices.made
        sure = paths if is_checked else _under(split(parent), found[name].by_person)
        status = Status.CONFIRMED if sure else Status.ACCEPTED
        if labels := sorted(names[path] for path in sure or paths):
            rows.append(NamedLabel("Image", len(rows) + 1, name, labels, place, status))
    if count := sum(row.status is Status.ACCEPTED for row in rows):
        reading.problems.append(
            f"Keywords that the model gave come in as accepted, and do not teach: {count:,}."
        )
    labels_found = matched(rows, folder, reading)
    labels_found.keyword_parent = parent
    return labels_found


def keywords_of(picture: Path, sidecars: Sidecars) -> Keywords:
    """A person's in a sidecar stand over the file's: catalogues write later changes only there."""
    beside = [each.read()[1] for each in sidecars.of(picture)]
    if not any(each.by_person for each in beside):
        beside.append(embedded_in(picture).keywords)
    sure = {"|".join(path) for each in beside for path in each.by_person}
    guessed = frozenset(path for each in beside for path in each.guessed) - sure
    return Keywords.of((), (path for each in beside for path in each.paths))._replace(
        guessed=guessed
    )


def some_keywords(pictures: Iterable[Path], check: Check) -> list[str]:
    """Those that a person gave, the commonest first. What cannot be read is passed over."""
    counts, sidecars = Counter[str](), Sidecars()
    for picture in pictures:
        check()
        with suppress(FslError, OSError, ValueError):
            counts.update({path[-1] for path in keywords_of(picture, sidecars).by_person})
    return sorted(counts, key=lambda name: (-counts[name], name))


def _under(parent: Steps, paths: Iterable[Steps]) -> set[Steps]:
    """What follows the parent, wherever that stands. Some write a whole path as one keyword."""
    if not parent:
        return set(paths)
    wanted, found = [*map(folded, parent)], set[Steps]()
    for path in paths:
        if len(path) == 1:
            path = split(path[0], "|" if "|" in path[0] else "/")
        ends = range(len(wanted), len(path))
        found |= {path[e:] for e in ends if [*map(folded, path[e - len(wanted) : e])] == wanted}
    return found


def _names(paths: Iterable[Steps]) -> dict[Steps, str]:
    """Its last step, or its whole path where two of one depth end alike."""
    paths, alike = set(paths), defaultdict(set)
    for path in paths:
        alike[path[-1], len(path)].add(path)
    return {e: WHOLE_PATH.join(e) if len(alike[e[-1], len(e)]) > 1 else e[-1] for e in paths}


def _parents(found: Mapping[str, Keywords]) -> list[str]:
    """Those of the most pictures first."""
    counts = Counter[str]()
    for each in found.values():
        paths = (split(path[0]) if len(path) == 1 else path for path in each.paths)
        counts.update({"|".join(path[:end]) for path in paths for end in range(1, len(path))})
    return sorted(counts, key=lambda name: (-counts[name], name))


def _chosen_parent(found: Mapping[str, Keywords], reading: Importing) -> str:
    """The only one that there is, or else a person's choice. Empty for all keywords."""
    parents = _parents(found)[:_MOST_PARENTS]
    tops = {path[0] if len(path) > 1 else "" for each in found.values() for path in each.paths}
    if not parents or (len(tops) == 1 and all(len(each.paths) == 1 for each in found.values())):
        return tops.pop() if parents else ""
    problem = f"Some keywords lie under others: {quoted(parents, _MOST_PARENTS)}."
    ways = {f"under {name}": f"Take those under “{name}”" for name in parents}
    way = reading.choices.pick(problem, ways | {_EVERY: "Take every keyword"}, usual=_EVERY)
    if not reading.choices.can_ask:
        reading.problems.append(f"{problem} All were taken (--keywords PARENT takes one's).")
    return "" if way == _EVERY else way.removeprefix("under ")
