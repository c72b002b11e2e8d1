"""Writing each image with its heat map laid over it."""

from pathlib import Path

import numpy as np

from fsl_desktop.abilities import Feature
from fsl_desktop.embedding.combination import Combination
from fsl_desktop.engine.learning.model import Model
from fsl_desktop.engine.session import Session
from fsl_desktop.errors import FslError
from fsl_desktop.methods.base import NO_HEAT
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.paths import atomic_folder, unused, writing
from fsl_desktop.support.progress import Progress, Reporter

_SIDE = 1024


def why_no_heat_maps(chosen: Combination) -> str:
    """Empty if there can be some."""
    if Feature.CLOSE_LOOK in chosen.backbone.base.family.works_with:
        return ""
    return (
        f"A heat map needs the close look, which the model “{chosen.backbone.base.name}” does "
        "not have. Choose dinov2-small."
    )


def require_heat_maps(chosen: Combination) -> None:
    if problem := why_no_heat_maps(chosen):
        raise FslError(problem)


def prepared_model(session: Session, reporter: Reporter) -> Model:
    """Blocks until there is one that draws heat maps."""
    require_heat_maps(session.learning.combination)
    if not session.learning.heat_model:
        session.finish(reporter)
    if not (model := session.learning.heat_model):
        raise FslError(NO_HEAT)
    return model


def write(session: Session, folder: Path, reporter: Reporter) -> int:
    """A JPEG file for each image, at its own path with `.jpg` added. Returns how many."""
    project, table, written = session.project, session.table, 0
    session.learning.heat_source(items := np.flatnonzero(table.listed & table.embedded))
    session.finish(reporter)
    fit, vectors = prepared_model(session, reporter).fit, session.learning.heat_source(items)[1]
    with writing(folder), atomic_folder(folder) as partial:
        for done, item in enumerate(items.tolist()):
            reporter.report(Progress("Writing heat maps", done, len(items)))
            sources = PictureSources.of(project, item, moment := table.moment[item])
            if not (item in vectors and (picture := sources.picture(_SIDE))):
                reporter.notify(f"{sources.file.path} has changed or gone, so it has no heat map.")
                continue
            picture.thumbnail((_SIDE, _SIDE))
            embedding = vectors.at(item, moment)
            region = project.region_of(sources.file)
            heat = fit.heat_map(embedding, region, int(table.label[item]))
            (target := partial / sources.file.path).parent.mkdir(parents=True, exist_ok=True)
            heat.laid_over(picture).save(unused(target.parent, target.name, ".jpg"), quality=88)
            written += 1
    return written
