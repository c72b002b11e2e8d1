"""Which images belong to which class, in a data set that is laid out as folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from fsl_desktop.media.find import Skipped, natural_order, scan, subfolders_of
from fsl_desktop.media.masks import masks_among
from fsl_desktop.support.choices import Choices
from fsl_desktop.support.formatting import counted, quoted
from fsl_desktop.support.progress import Check

_SPLIT = re.compile(
    r"(\w+[ _-])?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval|pred)([ _-]?(set|data|images))?"
    r"[ _-]?\d*"
)
_UNLABELLED = re.compile(
    r"[\W_]*(un(labell?ed|sorted|classified|annotated)|(no|to)[ _-]?(label|sort))[\W_]*"
)
# Where or when pictures were taken, which is seldom what they show.
_PLACE = re.compile(
    r"(station|site|cam(era)?|trap|ct|plot|loc(ation)?|deployment|transect|card|sd|batch|session"
    r"|fold|run|visit|day|week)[ _#-]*([a-z]{0,2}[ _-]?\d[\w .-]*|[a-z])"
    r"|(station|site|camera)[ _-]+\w+|(north|south)?[ _-]?(east|west)?"
    r"|dcim|[1-9]\d\d[a-z_]\w{4}|(19|20)\d\d([-_ .]?\d\d){0,2}"
)
_CONTAINER = re.compile(r"(image|img|photo|picture|frame|file|data|dataset|sample|example)s?|rgb")
_CODE = re.compile(r"[A-Za-z]{1,3}[ _-]?\d{1,3}")  # which may be a station's or a class's
_NUMBERED = re.compile(r"\D+\d+")

_Tree = dict[tuple[str, ...], list[str]]  # the files in each folder, by the names that lead to it


def class_folders(
    folder: Path,
    note: Callable[[str], None] = lambda _: None,
    known: Collection[str] = (),
    videos: bool = False,
    choices: Choices | None = None,
    check: Check = lambda: None,
) -> dict[str, list[Path]]:
    """The images of each class that has any, from the level of folders that holds the classes.

    `note` is told what was passed over. A name that is `known` is a class, whatever it looks like.
    Where two levels could be meant and there are no `choices`, the upper one is.
    """
    skipped, tree = Skipped(), defaultdict[tuple[str, ...], list[str]](list)
    paths = [file.path for file in scan(folder, skipped, check, videos=videos)]
    if masks := set() if known else masks_among(folder, paths):
        note(f"Left out {counted(len(masks), 'mask')}, such as {folder / min(masks)}.")
    for path in paths:
        tree[tuple(path.split("/")[:-1])] += [path] * (path not in masks)
    held = {names: files for names, files in tree.items() if files}
    level = _class_level(_without_unlabelled(held, known), known, choices, note, folder)
    classes, loose = defaultdict[str, list[Path]](list), Counter[tuple[str, ...]]()
    for names, files in held.items():
        if unlabelled := [n for n in names[: level + 1] if _is_unlabelled(n, known)]:
            place = folder.joinpath(*names[: names.index(unlabelled[0]) + 1])
            note(f"{place} holds unlabelled images, so it is not a class.")
        elif len(names) > level:
            classes[names[level]] += [folder / file for file in files]
        else:
            loose[names] += len(files)
    for names, count in loose.items():
        place = folder.joinpath(*names)
        note(f"Left out {counted(count, 'image')} in {place}, not being in a class's folder.")
    filled = {names[level] for names in tree if len(names) > level}
    for parent in {names[:level] for names in held if len(names) > level} or [()]:
        for name in subfolders_of(folder.joinpath(*parent)):
            if name not in filled:
                filled.add(name)
                note(f"The class “{name}” was left out: its folder has no image.")
    for line in skipped.notes(folder):
        note(line)
    return {name: classes[name] for name in sorted(classes, key=lambda e: (natural_order(e), e))}


def split_of(path: str, label: str) -> str:
    """The name of the split folder that a file lies in, such as `train`. Empty for none."""
    names = path.replace("\\", "/").split("/")[:-1]
    if label in names:  # the last is the class's own, even if that is called "train"
        del names[len(names) - 1 - names[::-1].index(label)]
    return next(filter(_is_split, reversed(names)), "")


def _is_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name.casefold()))


def _name_several_splits(names: Collection[str]) -> bool:
    """`seg_train` and `seg_test` do, and `freight_train` and `night_train` are classes."""
    found = [match for name in names if (match := _SPLIT.fullmatch(name.casefold()))]
    return len({each[2] for each in found}) > 1 or len({each[1] for each in found}) == 1


def _is_unlabelled(name: str, known: Collection[str]) -> bool:
    return name not in known and bool(_UNLABELLED.fullmatch(name.casefold()))


def _without_unlabelled(tree: _Tree, known: Collection[str]) -> _Tree:
    return {n: files for n, files in tree.items() if not any(_is_unlabelled(e, known) for e in n)}


def _class_level(
    tree: _Tree,
    known: Collection[str],
    choices: Choices | None,
    note: Callable[[str], None],
    folder: Path,
) -> int:
    """From 0, for the folder's own subfolders."""
    level = 0
    while True:
        upper, lower = _sizes(tree, level), _sizes(tree, level + 1)
        if not lower or (known and upper.keys() <= {*known} and not lower.keys() <= {*known}):
            return level
        splits = sum(map(_is_split, upper)) * _name_several_splits(upper)
        if splits == len(upper) or (
            splits > 1 and len(lower) > 1 and _recurs(tree, level, level + 1)
        ):
            level += 1
            continue
        if 2 * lower.total() < upper.total() and not _are_places(upper):
            return level
        if (deeper := _next_named_level(tree, level + 1)) is None:
            return level
        if not _are_places(upper) and not (len(upper) == 1 and _are_containers(upper, folder)):
            if not (_recurs(tree, level, deeper) or all(map(_CODE.fullmatch, upper))):
                return level
            both = [quoted(_sizes(tree, each)) for each in (level, deeper)]
            cause = f"The classes in {folder} could be {both[0]}, or their subfolders {both[1]}."
            ways = {
                f"level-{level + 1}": f"The upper folders are the classes: {both[0]}",
                f"level-{deeper + 1}": f"The subfolders are the classes: {both[1]}",
            }
            if choices is None:
                note(f"{cause} The first were taken.")
            if choices is None or choices.pick(cause, ways) == f"level-{level + 1}":
                return level
        elif len(upper) > 1:
            way = f"level-{level + 1}"
            if choices and way in choices.made:
                return level
            flag = f" (--read-as {way} makes those the classes)"
            note(
                f"The classes are the folders under {quoted(upper)}, which were taken for places "
                f"or times{flag}."
            )
        level += 1


def _sizes(tree: _Tree, level: int) -> Counter[str]:
    """The number of images under each name of a level."""
    sizes = Counter[str]()
    for names, files in tree.items():
        sizes.update({name: len(files) for name in names[level : level + 1]})
    return sizes


def _are_places(names: Collection[str]) -> bool:
    return 3 * sum(bool(_PLACE.fullmatch(name.casefold())) for name in names) >= 2 * len(names)


def _are_containers(names: Collection[str], folder: Path) -> bool:
    """An archive often unpacks into a folder of its own name."""
    return all(_CONTAINER.fullmatch(name.casefold()) or name == folder.name for name in names)


def _next_named_level(tree: _Tree, level: int) -> int | None:
    """The first from this one on whose names could be classes."""
    while names := _sizes(tree, level):
        is_plain = len(names) < 2 or _are_places(names) or all(map(_is_split, names))
        stems = {name.rstrip("0123456789") if _NUMBERED.fullmatch(name) else name for name in names}
        if not is_plain and (len(stems) > 1 or any(e.lower().startswith("class") for e in stems)):
            return level
        level += 1
    return None


def _recurs(tree: _Tree, level: int, deeper: int) -> bool:
    """Whether the deeper names come back under several of the upper ones, or there is only one."""
    parents = defaultdict[str, set[str]](set)
    for names in (each for each in tree if len(each) > deeper):
        parents[names[deeper]].add(names[level])
    sizes, least = _sizes(tree, deeper), min(2, len(_sizes(tree, level)))
    return (
        3 * sum(size for name, size in sizes.items() if len(parents[name]) >= least)
        >= sizes.total()
    )
