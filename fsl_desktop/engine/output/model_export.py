"""Exporting a project's model: what is noted on the owner's thread, and the work after."""

import json
import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl_desktop.embedding.backbones import Backbone
from fsl_desktop.embedding.checkpoints import DINO
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.engine.learning.fit import Fit
from fsl_desktop.engine.objects.decoder import DECODER
from fsl_desktop.engine.objects.reader import object_backbone
from fsl_desktop.engine.output import model_facts
from fsl_desktop.engine.output.object_results import counts_objects, why_no_objects
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.exchange.formats import ModelFormat
from fsl_desktop.exchange.writers import model_folder
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.methods.catalogue import DEFAULT
from fsl_desktop.project import box_edits, model_choice, settings
from fsl_desktop.project.project import Project
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support import helper_process
from fsl_desktop.support.arrays import Array
from fsl_desktop.support.formatting import counted
from fsl_desktop.support.paths import atomic_file, atomic_folder, resource, writing
from fsl_desktop.support.progress import Progress, Reporter

_MEASURED = 9  # pictures, for the size that a fixed input takes


class _Prepared(NamedTuple):
    classes: Array
    about: dict[str, str]  # the file's metadata, which `make` may add to
    notes: list[str]  # for its user
    make: Callable[[Reporter], bytes]  # for any thread


def prepare(
    session: Session, kind: ModelFormat, path: Path, overwrite: bool, with_heat_map: bool
) -> Callable[[Reporter], str]:
    if counts_objects(session) and not with_heat_map:
        classes, about, notes, make = _finder(session)
        facts = None if kind.suffix else model_facts.of_finder(session, classes)
    else:
        classes, about, notes, make = _labeler(session, kind, with_heat_map)
        facts = None if kind.suffix else model_facts.of_labeler(session)

    def write(reporter: Reporter) -> str:
        graph = make(reporter)
        if facts:
            with writing(path), atomic_folder(path) as draft:
                model_folder.write(draft, graph, about, facts._replace(limits=facts.limits + notes))
        else:
            for note in notes:
                reporter.notify(note)
            with writing(path), atomic_file(path, overwrite) as draft:
                draft.write_bytes(graph)
        return f"Wrote a model of {counted(len(classes), 'class', 'classes')} to {path}."

    return write


def why_not(session: Session, kind: ModelFormat) -> str:
    """Empty if it can be exported so."""
    chosen, instead = model_choice.combination(session.project), "Choose the model with a script."
    if kind.is_for_opencv and counts_objects(session):
        return f"Finding objects takes pictures of any size, which OpenCV 4 cannot do. {instead}"
    if kind.is_for_opencv and (chosen.backbone.base.family, chosen.method) != (DINO, DEFAULT):
        return f"Only DINOv2 with the default method can be written for OpenCV 4. {instead}"
    return why_no_objects(session) if counts_objects(session) else chosen.why_not(kind.abilities)


def why_no_heat_output(fit: Fit | None) -> str:
    """Empty if the exported model can give a heat map."""
    if fit and fit.classifier.has_heat_maps:
        return ""
    return "The model gives a heat map where it looks closely. Name a background class first."


def _labeler(session: Session, kind: ModelFormat, with_heat_map: bool) -> _Prepared:
    project, fit = session.project, session.learning.require_fit()
    backbones = [*filter(None, (fit.combination.backbone, fit.combination.tower))]
    folder, limit = session.reading.hardware.model_folder, session.learning.novelty_limit
    if with_heat_map and (problem := why_no_heat_output(fit)):
        raise FslError(problem)
    regions = set(project.regions().values()) or {settings.camera_region(project)}
    region = next(iter(regions)) if len(regions) == 1 else WHOLE
    about, notes = _about(project, fit.classes)
    about["unknown_above"] = "inf" if math.isinf(limit) else repr(round(limit, 6))
    if project.policy.allows_several:
        about["multi_label"] = "true"
        if project.background:
            about["background"] = project.classes[project.background].name
    if len(regions) > 1:
        notes.insert(0, "The folders' regions differ, so the model sees the whole picture.")

    def make(reporter: Reporter) -> bytes:
        from fsl_desktop.embedding.runtimes.cpu import prepared_graph

        networks = [(each, prepared_graph(each, folder, reporter)) for each in backbones]
        parts = networks, region, fit.scorer, with_heat_map
        return _assembled("model", (*parts, about), reporter)

    pictures = _some_pictures(session) if kind.is_for_opencv else []

    def make_fixed(reporter: Reporter) -> bytes:
        size = _input_size(pictures, backbones, region)
        about["input_size"] = json.dumps(size)
        networks = [(each, fetch(each.base, folder, reporter)) for each in backbones]
        return _assembled("fixed_model", (networks, region, size, fit.scorer, about), reporter)

    return _Prepared(fit.classes, about, notes, make_fixed if kind.is_for_opencv else make)


def _some_pictures(session: Session) -> list[PictureSources]:
    """Of the folders, or else of the examples."""
    project, table = session.project, session.table
    items = np.flatnonzero(table.listed).tolist() or [*project.decisions]
    return [PictureSources.of(project, each) for each in items[:: 1 + len(items) // _MEASURED]]


def _input_size(
    pictures: list[PictureSources], backbones: list[Backbone], region: Region
) -> tuple[int, int]:
    """The usual picture's, reduced to twice what the networks take, so that little is lost."""
    least = region.least_side(2 * max(each.size for each in backbones))
    sizes = Counter(image.size for each in pictures if (image := each.picture(least)))
    usual = np.array(max(sizes, key=sizes.__getitem__, default=(least, least)))
    width, height = (usual * min(1, least / usual.min())).round().astype(int).tolist()
    return width, height


def _finder(session: Session) -> _Prepared:
    project, folder = session.project, session.reading.hardware.model_folder
    if not (model := session.finding.model):
        raise FslError("The model has not learned from the boxes yet.")
    (about, notes), strictness = _about(project, model.classes), box_edits.strictness(project)
    if set(project.regions().values()) - {WHOLE}:
        notes.append("The model gives the objects outside the folders' regions too.")
    if model.crop_namer:
        notes.append("The model finds objects by itself, and takes no other detector's boxes.")

    def make(reporter: Reporter) -> bytes:
        from fsl_desktop.embedding.runtimes.cpu import prepared_graph

        backbone, sight = object_backbone(), model.sight
        reading = backbone, prepared_graph(backbone, folder, reporter), sight.scales
        finding = sight.projection, resource(DECODER).read_bytes(), model.templates
        parts = (*reading, *finding, model.objectness, model.namer, strictness, model.unknown_above)
        return _assembled("finder_model", (about, *parts), reporter)

    return _Prepared(model.classes, about, notes, make)


def _about(project: Project, classes: Array) -> tuple[dict[str, str], list[str]]:
    """The file's metadata, and what its user should be told."""
    about, notes = {"classes": json.dumps([project.classes[key].name for key in classes])}, []
    if project.has_videos:
        notes.append("The model takes one picture. Give it a clip's frames one by one.")
    if (tones := project.tones).key:
        about |= {"ranges": json.dumps(tones.ranges), "channels": json.dumps(tones.channels)}
        notes.append(
            "The model takes 8-bit RGB. Scale deep pictures by its metadata “ranges” "
            "first, as the manual shows under Other tools."
        )
    return about, notes


def _assembled(module: str, arguments: tuple[object, ...], reporter: Reporter) -> bytes:
    reporter.report(Progress("Writing the model"))
    job = f"fsl_desktop.exchange.onnx.{module}:assemble"
    [graph] = helper_process.run(job, *arguments, check=reporter.check)
    return bytes(graph)
