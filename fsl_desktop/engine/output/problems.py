"""What a session could not use, in sentences, for the commands and the window."""

from collections.abc import Collection, Iterable
from pathlib import Path

from fsl_desktop.engine.browsing.split_groups import copies_across_splits
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.paths import unused
from fsl_desktop.support.progress import Check

_NAMED = 3


def problems(session: Session) -> list[str]:
    """Once it has finished. It has told of unreadable examples already."""
    project, notes = session.project, []
    for key, error in sorted(session.reading.errors.items()):
        if key not in project.decisions and session.table.listed[key]:
            notes.append(f"Cannot read {project.path_of(project.file_of(key))}: {error}")
    for key in sorted(session.objects.errors.keys() - session.reading.errors.keys()):
        if session.table.listed[key]:
            notes.append(
                f"Cannot search {project.file_of(key).path}: {session.objects.errors[key]}"
            )
    for key, skipped in session.folders.skipped.items():
        notes += skipped.notes(Path(project.folders[key].path))
    notes += [away(session, [key]) for key in sorted(session.folders.missing)]
    if changed := session.folders.set_aside:
        notes.append(f"{set_aside(session, changed)} The window can restore them.")
    if gone := [item for item in session.folders.gone.tolist() if item not in changed]:
        notes.append(f"The folders no longer hold {_some(session, gone, 'labelled image')}.")
    if len(session.reading.blank):
        notes.append(blank(session))
    if damaged := session.reading.with_gaps.tolist():
        notes.append(f"Only a part could be decoded of {_some(session, damaged, 'clip')}.")
    state = session.snapshot()
    if resets := state.bursts.resets.tolist():
        notes.append(f"{backwards(session, resets)} The window can set the clock.")
    if state.burst_gap is not None and (lapse := state.bursts.time_lapse.tolist()):
        notes.append(f"A time-lapse is not grouped as a burst: {_some(session, lapse, 'picture')}.")
    taught = set(session.learning.training_set.classes.tolist())
    for key in sorted(project.picture_classes.keys() - taught):
        notes.append(f"The class “{project.classes[key].name}” has no readable example.")
    if session.learning.fit and (named := sorted(session.learning.fit.named_only)):
        names = ", ".join(f"“{project.classes[key].name}”" for key in named[:10])
        notes.append(f"With no example, the confidence is rough for {names}.")
    return notes


def split_leaks(session: Session, check: Check) -> list[str]:
    """The copies that lie on both sides of an imported data set's split."""
    project, sets = session.project, copies_across_splits(session.snapshot(), check)
    paths = (" and ".join(project.file_of(item).path for item in each.tolist()) for each in sets)
    return [f"Copies lie across the splits: {each}." for each in paths]


def away(session: Session, folders: Iterable[int]) -> str:
    paths = " and ".join(session.project.folders[key].path for key in folders)
    return f"{paths} is away: it cannot be found, or is empty now."


def set_aside(session: Session, changed: Collection[int]) -> str:
    return f"Set aside the labels of {_some(session, changed, 'picture')}, which changed."


def backwards(session: Session, resets: Collection[int]) -> str:
    pictures = _some(session, resets, "picture")
    return f"The times run backwards at {pictures}, as when a camera's clock was reset."


def blank(session: Session) -> str:
    pictures = _some(session, session.reading.blank.tolist(), "picture")
    return f"{pictures} came out blank, in one flat colour."


def require_folders(session: Session, replaced: Path) -> None:
    """What is written without a folder may lack much, so it never replaces an earlier result."""
    if session.folders.missing and replaced.is_file():
        raise FslError(
            f"{away(session, sorted(session.folders.missing))} {replaced} was left as it is. "
            "Plug in its drive, or choose another name."
        )


def sparing_earlier(session: Session, path: Path) -> Path:
    """For the window, which has asked for the name already: another, where that one is refused."""
    return (
        unused(path.parent, path.stem, path.suffix)
        if session.folders.missing and path.is_file()
        else path
    )


def _some(session: Session, items: Collection[int], noun: str) -> str:
    names = [session.project.file_of(item).path for item in list(items)[:_NAMED]]
    return f"{counted(len(items), noun)} ({', '.join(names + ['…'] * (len(items) > _NAMED))})"
