"""What `train_auto.py` needs of each picture, kept so that it is read only once."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.embedder import embed_files
from fsl_desktop.embedding.encoder import Hardware
from fsl_desktop.embedding.model_files import fetch
from fsl_desktop.embedding.networks.siglip import TowerWithHead
from fsl_desktop.embedding.runtimes import smoothing
from fsl_desktop.embedding.tower import PLAIN_TOWER
from fsl_desktop.media.class_layout import class_folders
from fsl_desktop.media.decode import decode
from fsl_desktop.support.arrays import chunks
from fsl_desktop.support.progress import SILENT

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Features(NamedTuple):
    name: str
    labels: np.ndarray
    own: np.ndarray  # the backbone's embeddings
    pooled: list[np.ndarray]  # the tower's views, before projection


def load_tower():
    return TowerWithHead(fetch(IMAGE_TEXT, None, SILENT)).to(DEVICE)


def framed(paths):
    pixels = np.stack([PLAIN_TOWER.frame(decode(each, 224).image) for each in paths])
    return torch.tensor(pixels, device=DEVICE)


@torch.no_grad()
def features(folder: Path, kept: Path, tower) -> Features:
    if not (file := kept / f"{folder.name}.npz").exists():
        classes = [*class_folders(folder).values()]
        paths = [path for each in classes for path in each]
        readable, own = embed_files(backbones.resolve(), Hardware(), paths, SILENT)
        labels = np.repeat(np.arange(len(classes)), [*map(len, classes)])[readable]
        paths = [paths[place] for place in readable]
        pooled = [tower.pool(framed(paths[part])) for part in chunks(len(paths), 8)]
        views = (torch.cat(each).half().cpu() for each in zip(*pooled, strict=True))
        np.savez(file, labels, own.matrix, *views)
    labels, own, *pooled = np.load(file).values()
    return Features(folder.name, labels, own.astype(np.float32), [*map(np.float32, pooled)])


def channel_sizes(tower, paths):
    def run():
        for part in chunks(len(paths), 8):
            tower.pool(framed(paths[part]))

    return smoothing.channel_sizes(tower.trunk, run).cpu().numpy()
