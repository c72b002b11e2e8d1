"""Dragging and pasting: what the data holds, and turning it into examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QMimeData, Qt
from PySide6.QtGui import QDrag, QImage, QPixmap
from PySide6.QtWidgets import QWidget

from fsl_desktop.engine.jobs.workers import Job
from fsl_desktop.errors import Cancelled, FslError
from fsl_desktop.gui.state.controller import ProjectController
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.media.find import Skipped, images_under, is_image, is_video
from fsl_desktop.project import edits
from fsl_desktop.project.edit_builder import Example
from fsl_desktop.support.choices import NO_CHOICES, Ambiguous
from fsl_desktop.support.formatting import counted

_PASTED_SIZE = 1024


def local_paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _own_format(controller: ProjectController) -> str:
    """Image ids mean nothing to another window, so the format names this one."""
    return f"application/x-fsl-desktop-images-{controller.project.setting('id')}-{id(controller)}"


def images_data(controller: ProjectController, images: Sequence[int] | np.ndarray) -> QMimeData:
    data = QMimeData()
    data.setData(_own_format(controller), np.array(images, np.int64).tobytes())
    return data


def start_drag(
    controller: ProjectController, source: QWidget, images: Sequence[int] | np.ndarray, shown: int
) -> None:
    drag = QDrag(source)
    drag.setMimeData(images_data(controller, images))
    if thumbnail := controller.pictures.thumbnail(shown):
        smooth = Qt.TransformationMode.SmoothTransformation
        drag.setPixmap(
            QPixmap(thumbnail).scaled(56, 56, Qt.AspectRatioMode.KeepAspectRatio, smooth)
        )
    drag.exec(Qt.DropAction.CopyAction)


def holds_examples(controller: ProjectController, data: QMimeData) -> bool:
    return data.hasFormat(_own_format(controller)) or data.hasImage() or bool(local_paths(data))


@dataclass(frozen=True)
class Dropped:
    images: tuple[int, ...] = ()
    paths: tuple[Path, ...] = ()
    picture: QImage | None = None

    @classmethod
    def of(cls, controller: ProjectController, data: QMimeData) -> "Dropped":
        if data.hasFormat(_own_format(controller)):
            return cls(
                images=tuple(
                    np.frombuffer(data.data(_own_format(controller)).data(), np.int64).tolist()
                )
            )
        if paths := local_paths(data):
            return cls(paths=tuple(paths))
        return cls(picture=QImage(data.imageData()) if data.hasImage() else None)


def add_examples(
    controller: ProjectController,
    dropped: Dropped,
    label: int | None,
    made: Callable[[int], None] = lambda _: None,
) -> None:
    """Add files or a picture to a class. With no class, folders name new ones.

    Folders are listed on a worker. `made` is told of a new class that still needs a name.
    """

    def find(job: Job) -> dict[str | None, list[Example]]:
        try:
            return _examples(dropped, not label, videos, controller.session.notices.warn, job)
        except Ambiguous:  # the import shows the ways to read it
            job.post(controller.asked_to_import.emit, dropped.paths[0])
            raise Cancelled from None

    def found(examples: dict[str | None, list[Example]]) -> None:
        project = controller.project
        if label and label not in project.classes:
            return
        name = project.classes[label].name if label else edits.unused_class_name(project)
        by_name = {name if key is None else key: members for key, members in examples.items()}
        if controller.edit(lambda: edits.add_examples(project, by_name)):
            count = counted(sum(map(len, by_name.values())), "example")
            target = f"“{next(iter(by_name))}”" if len(by_name) == 1 else f"{len(by_name)} classes"
            controller.said.emit(f"Added {count} to {target}")
            if not label and None in examples and (new := project.class_named(name)):
                made(new)

    videos = controller.project.has_videos
    controller.background.submit(f"drop {id(dropped)}", find, found)


def _examples(
    dropped: Dropped, folders_are_classes: bool, videos: bool, note: Callable[[str], None], job: Job
) -> dict[str | None, list[Example]]:
    """By class name; None is the class that they were dropped on."""
    examples: dict[str | None, list[Example]] = {
        None: [_encoded(dropped.picture)] if dropped.picture else []
    }
    skipped = Skipped()
    for path in dropped.paths:
        job.check()
        notes: list[str] = []
        is_data_set = folders_are_classes and len(dropped.paths) == 1 and path.is_dir()
        if (
            is_data_set
            and len(inner := class_folders(path, notes.append, (), videos, NO_CHOICES)) > 1
        ):
            examples |= {name: [*paths] for name, paths in inner.items()}
            for line in notes:
                note(line)
        elif path.is_dir():
            name = path.name if folders_are_classes else None
            examples.setdefault(name, []).extend(images_under(path, skipped, videos))
        elif not (is_image(path.name) or (videos and is_video(path.name))):
            skipped.passed_over[path.suffix.lower()] += 1
        elif not path.name.startswith("._"):
            examples[None].append(path)
    if not any(examples.values()):
        raise FslError("There are no images in that. Use files such as JPEG, PNG, HEIC or TIFF.")
    for line in skipped.notes(dropped.paths[0].parent) if dropped.paths else ():
        note(line)
    return {name: members for name, members in examples.items() if members}


def _encoded(picture: QImage) -> bytes:
    if max(picture.width(), picture.height()) > _PASTED_SIZE:
        smooth = Qt.TransformationMode.SmoothTransformation
        picture = picture.scaled(
            _PASTED_SIZE, _PASTED_SIZE, Qt.AspectRatioMode.KeepAspectRatio, smooth
        )
    buffer = QBuffer()
    picture.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
