"""Reading another project's classes and examples, and the model that goes with them."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fsl_desktop.exchange.camera_traps.study import Study
from fsl_desktop.exchange.readers.imported import ImportedLabel, ImportedLabels
from fsl_desktop.media.content import Source
from fsl_desktop.media.decode import reduced_jpeg
from fsl_desktop.media.framing import WHOLE, Region
from fsl_desktop.methods.catalogue import DEFAULT
from fsl_desktop.project import model_choice
from fsl_desktop.project.project import Project
from fsl_desktop.project.sources import COPY_SIZE, PictureSources
from fsl_desktop.support.progress import Check

_CARRIED = ("strictness", "channels", "ranges", "videos", "burst gap")


def read(path: Path, check: Check, allows_several: bool) -> ImportedLabels:
    with closing(Project.open_copy(path)) as project:
        if allows_several:  # which may rule out the other project's method
            project.apply(model_choice.choose(project, several_labels=True, method=DEFAULT))
        values = {name: project.setting(name) for name in _CARRIED if project.setting(name)}
        values |= model_choice.of(project).settings  # whole, since only that is known to work
        found = ImportedLabels(classes=list(project.classes.values()), settings=values)
        for key in project.store.keys("weights") & set(values.values()):
            found.weights[key] = (project.store.value("weights", key),)
        found.study = replace(Study.of(project), deployments=())
        for item, decision in project.decisions.items():
            check()
            if not decision.is_example:
                continue
            region = project.region_of(file := project.file_of(item))
            if source := _picture(PictureSources.of(project, item), region):
                names = tuple(project.classes[key].name for key in decision.classes)
                place = decision.place * (region == WHOLE)
                found.labels.append(
                    ImportedLabel(source, names, decision.status, None, decision.origin, place)
                )
            else:
                found.problems.append(f"Left out {file.path}: its file has gone.")
    return found


def _picture(sources: PictureSources, region: Region) -> Source | None:
    """Cut to its folder's region, which does not come along."""
    if region == WHOLE:
        return sources.unchanged_path or sources.copy
    picture = sources.picture(region.least_side(COPY_SIZE))
    return reduced_jpeg(picture.crop(region.box(*picture.size)), COPY_SIZE, 92) if picture else None
