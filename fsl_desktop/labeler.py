"""The Python API for labelling images."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.embedding.embedder import EmbeddingRequest
from fsl_desktop.embedding.encoder import Encoder, Hardware, MakeEncoder
from fsl_desktop.embedding.image_text import encoder_for
from fsl_desktop.engine.browsing.arranging import Arranger, at_random
from fsl_desktop.engine.browsing.query import Query, Tab
from fsl_desktop.engine.browsing.word_search import SEARCH
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.learning.model import Model, ReadFile
from fsl_desktop.engine.library.listed import listed_project
from fsl_desktop.engine.output import heat_maps, problems
from fsl_desktop.engine.output.standing import estimate_by
from fsl_desktop.engine.session import Mode, Session
from fsl_desktop.errors import FslError, UnreadableImage
from fsl_desktop.media.decode import in_memory
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.methods import catalogue
from fsl_desktop.methods.base import Scores
from fsl_desktop.methods.label_policy import label_policy
from fsl_desktop.methods.novelty import DEFAULT_STRICTNESS, novelty_limit
from fsl_desktop.project import edits, model_choice, settings
from fsl_desktop.project.classes import class_name
from fsl_desktop.project.model_choice import ModelChoice
from fsl_desktop.project.project import Project
from fsl_desktop.project.records import Status
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.inputs import WARNING, StrPath, inputs, paths_in, require_strictness

_DESCRIPTIONS = Abilities("A description", EVERY_FEATURE, needs={Feature.WORDS})


@dataclass(frozen=True)
class Prediction:
    """The answer for one image. If it could not be read, only `path` and `error` say anything."""

    path: Path | None  # None for a picture that was given in memory
    label: str | None  # the best class, even when `unknown`
    confidence: float | None  # that class's probability
    probabilities: dict[str, float]
    novelty: float | None  # rises as the image fits no class
    unknown: bool  # whether `novelty` is past the threshold
    error: str | None = None
    labels: tuple[str, ...] = ()  # those that apply: none if it is unknown


class Labeler:
    """Learns classes from a few example images, and labels others. For use on one thread.

    It keeps a project in memory, so it fits, suggests and answers just as the window does.
    """

    def __init__(
        self,
        *,
        backbone: StrPath = backbones.DEFAULT,
        look: str = backbones.AUTO,
        method: str = catalogue.DEFAULT,
        words: bool = False,
        multi_label: bool = False,
        detail: int | None = None,
        channels: Iterable[int] = (),
        strictness: float = DEFAULT_STRICTNESS,
        device: str = "auto",
        model_folder: StrPath | None = None,
    ) -> None:
        require_strictness(strictness)
        self._hardware = Hardware(device, Path(model_folder) if model_folder else None)
        chosen = backbones.resolve(os.fspath(backbone), look).at_size(detail)
        is_named = os.fspath(backbone) in (chosen.base.name, chosen.base.repository)
        choice = ModelChoice(chosen.base.name * is_named, look=look, method=method)
        self._combination = Combination(
            chosen,
            method,
            label_policy(multi_label),
            has_words=words,
            is_automatic=choice.is_automatic,
        )
        self._combination.require()
        self._strictness = strictness
        self._channels = settings.choose_channels(",".join(map(str, channels)))
        self._make_encoder = _reusing_encoders()
        self._session: Session | None = None
        self._close: Callable[[], object] = lambda: None
        self._names: dict[int, str] = {}  # by class id, as the caller spelled them
        self._regions: dict[Path, Region] = {}

    @classmethod
    def open(
        cls, project: StrPath, *, device: str = "auto", model_folder: StrPath | None = None
    ) -> Self:
        """A labeler that answers as the project's window does. The file is not changed."""
        labeler = cls(device=device, model_folder=model_folder)
        copy = Project.open_copy(Path(project))
        session = labeler._start(copy, Mode.MODEL_ONLY)
        session.finish(WARNING)
        session.learning.require_fit()
        labeler._combination = model_choice.chosen(copy)
        labeler._strictness = settings.strictness(copy)
        labeler._names = {key: each.name for key, each in copy.classes.items()}
        labeler._channels = settings.choose_channels(copy.setting("channels"))
        labeler._regions = copy.regions()
        return labeler

    def fit(
        self,
        examples: Mapping[str, Iterable[StrPath]],
        unlabeled: Iterable[StrPath] = (),
        *,
        background: str | None = None,
        descriptions: Mapping[str, str] | None = None,
    ) -> Self:
        """Learn from `examples`, by class name, and forget any earlier fit.

        `unlabeled` images of the same kind improve the fit, and are what `suggest` chooses from.
        `background` names the class with nothing in it, such as "good" or "empty".
        With words, a class needs no examples, and `descriptions` say more than the names.
        """
        self._names, self._regions = {}, {}
        by_name = {name: paths_in(members) for name, members in examples.items()}
        if not by_name:
            raise FslError("There are no examples. Give at least one class with one image.")
        chosen = self._combination
        project, names = listed_project(by_name, paths_in(unlabeled), chosen.policy.allows_several)
        chosen = replace(chosen, examples=len(project.decisions), classes=len(names))
        chosen.require(_DESCRIPTIONS if descriptions else None)
        project.apply(model_choice.use(chosen))
        project.apply(settings.choose_strictness(self._strictness))
        project.apply(self._channels)
        if background is not None:
            project.apply(edits.name_background(project, background))
        for name, description in (descriptions or {}).items():
            project.apply(edits.describe_named_class(project, name, description))
        session = self._start(project, Mode.LISTED)
        session.finish(WARNING)
        _require_examples(session, names)
        if len(session.reading.blank):
            WARNING.notify(problems.blank(session))
        self._names = names
        return self

    def predict(self, paths: Iterable[StrPath | Image.Image | Array]) -> list[Prediction]:
        """A prediction for each path, Pillow image or RGB array, in order.

        Each depends only on the fit and that image.
        """
        session = self._fitted()
        # A picture is answered at once, since a camera's loop may refill the same array.
        given = [
            session.with_model(partial(self._of_picture, each), WARNING)
            if isinstance(each, Image.Image | np.ndarray)
            else Path(each)
            for each in inputs(paths)
        ]

        def answer(model: Model) -> list[Prediction]:
            requests = self._requests([each for each in given if isinstance(each, Path)])
            files = iter(model.read(requests, WARNING))
            return [self._of_file(e, next(files)) if isinstance(e, Path) else e for e in given]

        return session.with_model(answer, WARNING)

    def explain(self, path: StrPath, label: str | None = None) -> Array:
        """A 2-D heat map over the upright picture, higher where it speaks for `label`.

        By default that is the predicted label. The background's map is higher where the picture
        is unlike it.
        """
        session = self._fitted()
        heat_maps.require_heat_maps(self._combination)
        key = None if label is None else session.project.class_named(class_name(label))
        if label is not None and key not in session.learning.require_fit().classes:
            raise FslError(f"There is no class “{label}”.")

        def answer(model: Model) -> Array:
            files = [
                each.read(self._requests([Path(path)]), WARNING)[0]
                for each in (model, heat_maps.prepared_model(session, WARNING))
            ]
            if error := files[0].result.error or files[1].result.error:
                raise FslError(f"Cannot read {path}: {error}")
            deciding, scores = model.fit.of_file(files[0].parts)
            shown = key or int(model.fit.classes[scores.probabilities.argmax()])
            close, region = files[1], files[1].result.request.region
            if key and key not in close.model.fit.classes:
                raise FslError(f"“{label}” has no example, so it has no heat map.")
            return close.model.fit.heat_map(close.parts[[deciding]], region, shown).over_picture()

        return session.with_model(answer, WARNING)

    def suggest(self, count: int) -> list[Path]:
        """The `count` unlabeled images most worth asking a person about, best first."""
        return self._listed(Query(Tab.NEXT, count=count))

    def search(self, text: str, count: int) -> list[Path]:
        """The `count` unlabeled images that the words fit best, best first."""
        (self._session.learning.combination if self._session else self._combination).require(SEARCH)
        if not text.strip():
            raise FslError("Give some words to search for.")
        undecided = (Status.PREDICTED, Status.UNKNOWN)
        return self._listed(Query(statuses=undecided, words=text.strip(), count=count))

    def spot_check(self, count: int) -> list[Path]:
        """`count` unlabeled images drawn at random, whose true labels `estimate` can take.

        Unknown images are not drawn. Asking again gives the same ones, and then more.
        """
        _require_count(count)
        session = self._with_folders()
        predicted = np.flatnonzero(session.table.listed & session.table.has(Status.PREDICTED))
        return self._paths_of(at_random(session.subjects.one_each(predicted), count, session.table))

    def estimate(
        self, answers: Mapping[StrPath, str | Iterable[str] | None] | None = None
    ) -> tuple[float, float, float]:
        """The share of the answers for the unlabeled images that are right: low, value and high.

        Unknown images do not count. `answers` are the true labels of the images from `spot_check`:
        a name, several, or None. They teach nothing. Without them the interval is wide.
        """
        session = self._with_folders()
        if not session.learning.require_fit().has_probabilities:
            raise FslError("There is no estimate: it takes two classes.")
        if not (found := estimate_by(session, self._were_right(answers or {}))):
            raise FslError("There is no estimate: there is no prediction for an unlabeled image.")
        return found.low, found.value, found.high

    def _were_right(self, answers: Mapping[StrPath, str | Iterable[str] | None]) -> dict[int, bool]:
        project, table = self._fitted().project, self._fitted().table
        unlabeled = np.flatnonzero(table.listed & table.has(Status.PREDICTED, Status.UNKNOWN))
        items = (
            dict(zip(self._paths_of(unlabeled), unlabeled.tolist(), strict=True)) if answers else {}
        )
        judged = {}
        for path, truth in answers.items():
            if not (item := items.get(Path(path)) or items.get(Path(path).resolve())):
                raise FslError(f"{path} is not one of the unlabeled images.")
            names = [truth] if isinstance(truth, str) else truth or ()
            if said := set(table.labels_of(item)):
                judged[item] = said == {project.class_named(class_name(name)) for name in names}
        return judged

    def _listed(self, query: Query) -> list[Path]:
        _require_count(query.count)
        state = self._with_folders().snapshot()
        return self._paths_of(
            self._arranger.arrange(query, state, lambda: None).images[: query.count]
        )

    def _paths_of(self, items: Array) -> list[Path]:
        project = self._fitted().project
        return [
            path for file in map(project.file_of, items.tolist()) if (path := project.path_of(file))
        ]

    def _with_folders(self) -> Session:
        session = self._fitted()
        session.open_folders(keep_fit=True)
        session.finish(WARNING)
        return session

    def _start(self, project: Project, mode: Mode) -> Session:
        if self._session:
            # A GPU or a tower that has failed is not tried again.
            self._hardware = self._session.reading.hardware
        self._close()
        self._arranger = Arranger()
        self._session = Session(project, self._hardware, mode, self._make_encoder)
        self._close = weakref.finalize(self, self._session.close)
        return self._session

    def _fitted(self) -> Session:
        if not (self._session and self._names):
            raise FslError("Call fit() first, or use Labeler.open().")
        return self._session

    def _requests(self, paths: list[Path]) -> Iterator[EmbeddingRequest]:
        cropped = any(region != WHOLE for region in self._regions.values())
        tones = self._fitted().project.tones
        for path in paths:
            region = Region.for_path(path, self._regions) if cropped else WHOLE
            yield EmbeddingRequest(path, region, tones.for_file(path.name))

    def _of_file(self, path: Path, file: ReadFile) -> Prediction:
        if error := file.result.error:
            return Prediction(path, None, None, {}, None, False, error)
        # One file at a time: matrix products round differently in batches of different sizes.
        return self._prediction(path, file.model.fit, file.model.fit.of_file(file.parts)[1])

    def _of_picture(self, picture: Image.Image | Array, model: Model) -> Prediction:
        """The project's camera region applies to it."""
        project = self._fitted().project
        try:
            image = in_memory(picture, project.tones)
        except UnreadableImage as error:
            return Prediction(None, None, None, {}, None, False, str(error))
        embedding = model.embed(image, settings.camera_region(project))
        return self._prediction(None, model.fit, model.fit.scorer.score(embedding))

    def _prediction(self, path: Path | None, fit: Fit, scores: Scores) -> Prediction:
        names = [self._names[key] for key in fit.classes.tolist()]
        shares = dict(zip(names, scores.probabilities[0].tolist(), strict=True))
        answers, novelty = fit.answers(scores), float(scores.novelty[0])
        label, unknown = names[answers.best[0]], novelty > novelty_limit(self._strictness)
        labels = () if unknown else tuple(compress(names, answers.applies[0]))
        return Prediction(path, label, shares[label], shares, novelty, unknown, None, labels)


def _reusing_encoders() -> MakeEncoder:
    """So that a second fit does not load the model again."""
    made: dict[tuple[str, bool, Hardware], Encoder] = {}
    return lambda backbone, hardware: made.setdefault(
        (backbone.key, backbone.has_text, hardware), encoder_for(backbone, hardware)
    )


def _require_count(count: int) -> None:
    if count < 0:
        raise FslError("The count cannot be negative.")


def _require_examples(session: Session, names: Mapping[int, str]) -> None:
    project, errors = session.project, session.reading.errors
    if untaught := names.keys() - set(session.learning.training_set.classes.tolist()):
        key = min(untaught)
        if item := next(iter(project.labelled_as([key])), None):
            why = f" Cannot read {project.file_of(item).path}: {errors[item]}"
        else:
            why = " Its name says nothing, so describe it." * session.learning.combination.has_words
        raise FslError(f"The class “{names[key]}” has no readable example.{why}")
