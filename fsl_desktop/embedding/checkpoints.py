"""The pretrained networks that are known by name, and where their files come from."""

import functools
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fsl_desktop.abilities import EVERY_FEATURE, Abilities, Feature
from fsl_desktop.errors import FslError
from fsl_desktop.media.framing import PATCH_SIDE

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.model"
IMAGE_WEIGHTS, TEXT_WEIGHTS = "image-tower.safetensors", "text-tower.safetensors"


class Published(NamedTuple):
    size: int  # in bytes
    sha256: str
    tensors: str = ""  # for a part of WEIGHTS: how the names of its tensors begin


class Family(NamedTuple):
    """What the networks of one kind can do."""

    works_with: frozenset[Feature]
    has_head: bool  # which pools a pretrained network's patches into views
    has_looks: bool
    side_step: int  # its input's side is a multiple of this; 0 where the side is fixed


DINO = Family(EVERY_FEATURE, has_head=True, has_looks=True, side_step=PATCH_SIDE)
TIMM = Family(frozenset({Feature.WORDS, Feature.SEVERAL_LABELS}), True, False, side_step=1)
HEADLESS = Family(frozenset({Feature.SEVERAL_LABELS}), False, False, side_step=0)


@dataclass(frozen=True)
class Checkpoint:
    """A network before any training by episodes."""

    name: str
    family: Family
    repository: str  # at the Hugging Face hub; empty for the small networks, which are our own
    architecture: str  # timm's name for it, or the small network's
    size: int  # the standard input side, in pixels
    revision: str = "main"
    files: Mapping[str, Published] = field(default_factory=dict, compare=False)
    weights: str = WEIGHTS  # the file that its network for pictures needs
    trained_part: str = ""  # its file under resources/
    full_part: str = ""  # the same for the full look, which only DINOv2 has
    width: int = 0  # of DINOv2's patches

    def is_whole(self, path: Path, name: str = "") -> bool:
        """Whether this is its published file of that name, where that is known."""
        published, status = self.files.get(name or path.name), path.stat()
        return not published or (
            status.st_size == published.size
            and _sha256(path, status.st_mtime_ns) == published.sha256
        )

    def source_of(self, name: str) -> str:
        """The published file that holds this one."""
        return WEIGHTS if name in self.files and self.files[name].tensors else name

    @property
    def abilities(self) -> Abilities:
        instead = "choose another model, such as dinov2-small"
        return Abilities(f"The model “{self.name}”", self.family.works_with, instead=instead)


@functools.cache
def _sha256(path: Path, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


CHECKPOINTS = {
    each.name: each
    for each in (
        Checkpoint(
            name="dinov2-small",
            family=DINO,
            repository="facebook/dinov2-small",
            architecture="vit_small_patch14_dinov2",
            size=154,
            width=384,
            revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
            files={
                WEIGHTS: Published(
                    88_249_960, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
                )
            },
            trained_part="dinov2-small-episodic.safetensors",
            full_part="dinov2-small-full.safetensors",
        ),
        Checkpoint(
            name="dinov2-base",
            family=DINO,
            repository="facebook/dinov2-base",
            architecture="vit_base_patch14_dinov2",
            size=154,
            width=768,
            revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
            files={
                WEIGHTS: Published(
                    346_345_912, "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"
                )
            },
        ),
        Checkpoint(
            "conv4-omniglot", HEADLESS, "", "conv4", 28, trained_part="conv4-omniglot.safetensors"
        ),
        Checkpoint("conv4", HEADLESS, "", "conv4", 28),
        Checkpoint("pixels", HEADLESS, "", "pixels", 28),
    )
}


# It serves beside a backbone, and is none itself.
IMAGE_TEXT = Checkpoint(
    name="siglip2-base",
    family=HEADLESS,
    repository="google/siglip2-base-patch16-224",
    architecture="siglip",
    size=224,
    width=768,
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    weights=IMAGE_WEIGHTS,
    files={
        WEIGHTS: Published(
            1_500_800_904, "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
        ),
        IMAGE_WEIGHTS: Published(
            371_563_408,
            "fd50e27040d400ab07dec33a7c20ca79473a86bd7c6a2816774bd90120838c25",
            "vision_model.",
        ),
        TEXT_WEIGHTS: Published(
            1_129_240_192,
            "ca4408160ff120ed2babca7f782df191512c68649896c12966bc99044399e297",
            "text_model.",
        ),
        TOKENIZER: Published(
            4_241_003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
        ),
    },
)


def checkpoint(name: str) -> Checkpoint:
    for known in CHECKPOINTS.values():
        if name and name in (known.name, known.repository):
            return known
    if match := re.fullmatch(r"timm/(\w[\w.-]*)", name, re.ASCII):
        return Checkpoint(name, TIMM, name, match[1], 224)
    raise FslError(
        f"Unknown backbone “{name}”. Use {', '.join(CHECKPOINTS)}, timm/NAME, "
        "or a file that `fsl-desktop train` wrote."
    )
