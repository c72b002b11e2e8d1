"""Which images belong to which class, in a data set that is laid out as folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from fsl_desktop.media.find import Skipped, images_under, scan, subfolders_of
from fsl_desktop.support.formatting import counted

_SPLIT = re.compile(
    r"(\w+[ _-])?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval|pred)([ _-]?(set|data))?"
)
_UNLABELLED = re.compile(
    r"[\W_]*(un(labell?ed|sorted|classified|annotated)|(no|to)[ _-]?(label|sort))[\W_]*"
)


def class_folders(
    folder: Path,
    note: Callable[[str], None] = lambda _: None,
    known: Collection[str] = (),
    videos: bool = False,
) -> dict[str, list[Path]]:
    """The images of each class that has any, from `class/` or `split/class/` folders.

    `note` is told what was passed over. A name that is `known` is a class, whatever it looks like.
    """

    def is_unlabelled(name: str) -> bool:
        return name not in known and bool(_UNLABELLED.fullmatch(name.casefold()))

    names = [name for name in subfolders_of(folder) if not is_unlabelled(name)]
    splits = [n for n in names if n not in known and _SPLIT.fullmatch(n.casefold())]
    is_split = any(subfolders_of(folder / name) for name in splits) and not any(
        images_under(folder / name) for name in names if name not in splits
    )
    roots = [folder / name for name in splits] if is_split else [folder]
    classes: defaultdict[str, list[Path]] = defaultdict(list)
    skipped = Skipped()
    for root in roots:
        if loose := sum(1 for _ in scan(root, depth=0)):
            note(f"Left out {counted(loose, 'image')} in {root}, not being in a class's folder.")
        for name in subfolders_of(root):
            if is_unlabelled(name):
                note(f"{root / name} holds unlabelled images, so it is not a class.")
            else:
                classes[name] += images_under(root / name, skipped, videos)
    for name in [name for name, paths in classes.items() if not paths]:
        note(f"The class “{name}” was left out: its folder has no image.")
    for line in skipped.notes(folder):
        note(line)
    return {name: paths for name, paths in classes.items() if paths}
