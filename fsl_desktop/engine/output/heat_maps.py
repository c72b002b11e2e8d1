"""Writing each image with its heat map laid over it."""

from pathlib import Path

import numpy as np

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.engine.session import Session
from fsl_desktop.project.sources import PictureSources
from fsl_desktop.support.paths import atomic_folder, unused, writing
from fsl_desktop.support.progress import Progress, Reporter

_SIDE = 1024
HEAT_MAPS = Abilities("A heat map", EVERY_FEATURE, needs={Feature.CLOSE_LOOK})


def write(session: Session, folder: Path, reporter: Reporter) -> int:
    """A JPEG file for each image, at its own path with `.jpg` added. Returns how many."""
    project, table, fit = session.project, session.table, session.learning.require_fit()
    items, written = np.flatnonzero(table.listed & table.embedded).tolist(), 0
    with writing(folder), atomic_folder(folder) as partial:
        for done, item in enumerate(items):
            reporter.report(Progress("Writing heat maps", done, len(items)))
            sources = PictureSources.of(project, item, moment := table.moment[item])
            if not (picture := sources.picture(_SIDE)):
                reporter.notify(f"{sources.file.path} has changed or gone, so it has no heat map.")
                continue
            picture.thumbnail((_SIDE, _SIDE))
            embedding = session.reading.vectors.at(item, moment)
            region = project.region_of(sources.file)
            heat = fit.heat_map(embedding, region, int(table.label[item]))
            (target := partial / sources.file.path).parent.mkdir(parents=True, exist_ok=True)
            heat.laid_over(picture).save(unused(target.parent, target.name, ".jpg"), quality=88)
            written += 1
    return written
