"""Each object cut out, in a folder for its class."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from fsl_desktop.exchange.formats import CLASS_RECORD
from fsl_desktop.exchange.rows import BoxedItem
from fsl_desktop.exchange.writers.copies import Copier, Names


def write(pictures: Sequence[BoxedItem], classes: Sequence[str], copier: Copier) -> None:
    folders, files = Names().claim_all(classes), {}
    for picture in pictures:
        name = picture.item.row.file_name
        if picture.objects and (image := copier.picture(picture.item)):
            for each, pixels in zip(picture.objects, picture.pixels, strict=True):
                cut = image.crop((*np.floor(pixels[:2]).tolist(), *np.ceil(pixels[2:]).tolist()))
                folder = Path(picture.item.row.split, folders[each.label])
                files[copier.save(cut, folder, PurePosixPath(name).stem)] = name
    copier.write_json(CLASS_RECORD, {"classes": {v: k for k, v in folders.items()}, "files": files})
