"""Counting objects in a clip: for each class, the most in any one of its sampled frames."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from fsl_desktop.engine.objects.model import ObjectModel
from fsl_desktop.engine.objects.reader import ObjectPicture, ObjectReader
from fsl_desktop.engine.objects.shown import NO_OBJECTS, Answer, Objects, answer_for
from fsl_desktop.errors import UnreadableImage
from fsl_desktop.project.objects.records import NO_BOXES
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.progress import Reporter


def answer_for_clip(
    model: ObjectModel, reader: ObjectReader, sources: PictureSources, reporter: Reporter
) -> Answer:
    from fsl_desktop.media.video.clip import Clip  # FFmpeg takes a moment to load

    if not (path := sources.unchanged_path):
        raise UnreadableImage("its file has gone or changed")
    answers, content = [], sources.file.content
    with closing(Clip(path)) as clip:
        for frame in filter(None, clip.samples()):
            picture = ObjectPicture(frame.upright(), content=content and f"{content} {frame.time}")
            answers.append(answer_for(model, reader, picture, NO_BOXES, reporter))
    if not answers:
        raise UnreadableImage("none of its frames can be decoded")
    return answers[0]._replace(later_frames=tuple(each.objects for each in answers[1:]))


def fullest(frames: Sequence[Objects]) -> Objects:
    """Each class's objects, from the frame that has the most of them."""
    classes = np.unique(np.concatenate([each.classes for each in frames]))
    by_class = ([each.where(each.classes == key) for each in frames] for key in classes)
    most = [max(own, key=lambda each: len(each.classes)) for own in by_class]
    return Objects(*map(np.concatenate, zip(NO_OBJECTS, *most, strict=True)))
