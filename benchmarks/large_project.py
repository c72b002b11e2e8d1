"""A project of many small files, whose made-up embeddings are in the cache already."""

import os
from dataclasses import replace

import numpy as np
from PIL import Image

from fsl_desktop.embedding.cache import space
from fsl_desktop.embedding.cache.store import PictureFacts, keys_of
from fsl_desktop.embedding.embedder import Embedder
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.image_text import encoder_for
from fsl_desktop.engine.browsing.name_order import NameOrder
from fsl_desktop.engine.learning import automatic
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.media.content import content_hash
from fsl_desktop.media.decode import decode, reduced_jpeg
from fsl_desktop.media.framing import FINGERPRINT_BYTES, WHOLE
from fsl_desktop.media.signature import signature
from fsl_desktop.methods.words.text_view import TEXT_VIEW
from fsl_desktop.project import edits, model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import File
from fsl_desktop.support.arrays import unit
from fsl_desktop.support.progress import SILENT

PICTURES = 97
MIXED = 0.4  # the share of images that lie between two classes, so that the tower is asked


def blur(rng, size):
    return Image.fromarray(rng.integers(256, size=(3, 4, 3), dtype=np.uint8)).resize(size)


def picture(rng):
    return reduced_jpeg(blur(rng, (256, 192)), 256, 30)


def use_words(wanted):
    """The window would add them wherever the text tower has been downloaded."""
    automatic.has_text_tower = lambda _: wanted


class MadeUp:
    """One model's embeddings. The close look's summaries of patches are real ones."""

    def __init__(self, backbone, pictures, classes, rng):
        encoder, self._rng = encoder_for(backbone, Hardware()), rng
        self._store = Embedder(encoder).store
        self._real = encoder.embed([encoder.frame(decode(e).image, WHOLE) for e in pictures[:8]])
        self._means = rng.standard_normal((classes, backbone.prior.dimensions), np.float32)

    def add(self, keys, labels, others, shares, facts):
        views = (1 - shares) * self._means[labels] + shares * self._means[others]
        views += 2 * self._rng.standard_normal(views.shape, np.float32)
        if text := self._real.views.get(TEXT_VIEW):
            views[:, text] = unit(views[:, text])
        self._store.add(keys, replace(self._real[labels % len(self._real)], matrix=views), facts)


def prepare(root, options):
    count, classes, labels = options.images, options.classes, options.labels
    project, rng = Project.new(root / "scale.fsl"), np.random.default_rng(0)
    use_words(options.words)
    space.set_limit(10**11)
    if options.close:
        project.apply(model_choice.choose(project, look="close"))
    chosen, pictures = model_choice.combination(project), [picture(rng) for _ in range(PICTURES)]
    models = [MadeUp(e, pictures, classes, rng) for e in (chosen.backbone, chosen.tower) if e]
    (root / "photos").mkdir()
    project.apply(edits.add_folder(project, root / "photos"))
    for start in range(0, count, 1000):
        (root / "photos" / str(start)).mkdir()
        numbers, files = np.arange(start, min(count, start + 1000)), []
        for number in numbers:
            name = f"{start}/IMG_{number}.jpg"
            data = pictures[number % PICTURES] + str(number).encode()
            (path := root / "photos" / name).write_bytes(data)
            files.append(File(1, name, content=content_hash(data)).as_at(path))
        project.add_files(files)
        marks = rng.integers(256, size=(len(files), FINGERPRINT_BYTES), dtype=np.uint8)
        signatures = [signature(blur(rng, (32, 32))) for _ in files]
        facts = PictureFacts(marks, signatures, taken=np.datetime64("NaT"))
        is_mixed = (rng.random(len(files)) < MIXED) & (numbers < count - labels)
        others, shares = (
            rng.integers(classes, size=len(files)),
            np.float32(0.48 * is_mixed[:, None]),
        )
        for model in models:
            keys = keys_of([file.content for file in files], WHOLE)
            model.add(keys, numbers % classes, others, shares, facts)
    project.flush()
    examples = {
        f"class {c}": list(range(count - labels + c + 1, count + 1, classes))
        for c in range(classes)
    }
    project.apply(edits.add_examples(project, examples))
    with Session(project, Hardware(), Mode.WINDOW) as session:
        session.finish()
        NameOrder(session.remembered, project.setting("id")).items(  # as the window's grid does
            project.files, project.items, SILENT.check
        )
    os.sync()
