"""The image-text model's image tower, as a second backbone whose views stand beside the first's."""

import functools
from dataclasses import replace

from fsl_desktop.embedding import backbones
from fsl_desktop.embedding.backbones import Backbone, untrained_prior
from fsl_desktop.embedding.checkpoints import IMAGE_TEXT
from fsl_desktop.embedding.views import TOWER_VIEWS
from fsl_desktop.methods.base import Prior
from fsl_desktop.support.paths import resource

TRAINED_PART = "siglip2-base-head.safetensors"
_PLAIN_SHARE = 0.25  # of the distance

# For words with any look but the automatic one. It has only the view in which it meets them.
PLAIN_TOWER = Backbone(IMAGE_TEXT, IMAGE_TEXT.size, prior=untrained_prior(IMAGE_TEXT))


@functools.cache
def trained_tower() -> Backbone:
    """The automatic look's. The prior in its file is that of both models together."""
    sizes = (IMAGE_TEXT.width, *(view.size for view in TOWER_VIEWS))
    prior = replace(
        PLAIN_TOWER.prior, view_sizes=sizes, view_weights=(1 / len(sizes),) * len(sizes)
    )
    return replace(PLAIN_TOWER, trained=resource(TRAINED_PART).read_bytes(), prior=prior)


@functools.lru_cache(8)
def joint_prior(backbone: Backbone, tower: Backbone) -> Prior:
    own, added = backbone.prior, tower.prior
    sizes = (*own.view_sizes, *added.view_sizes)
    if not tower.trained:
        return replace(
            own,
            view_sizes=sizes,
            view_weights=(*((1 - _PLAIN_SHARE) * each for each in own.view_weights), _PLAIN_SHARE),
            centre=own.centre and (*own.centre, *added.usual_centre.tolist()),
            gate_usual=own.gate_usual and (*own.gate_usual, 0.0),
        )
    joint = backbones.prior_from(backbones.about_weights(tower.trained))
    untuned = backbones.resolve(backbone.base.name, backbone.look).prior
    return replace(
        joint,
        view_sizes=sizes,
        centre=(*own.usual_centre.tolist(), *joint.centre[-added.dimensions :]),
        log_sharpness=joint.log_sharpness + own.log_sharpness - untuned.log_sharpness,
        novelty_shift=joint.novelty_shift + own.novelty_shift - untuned.novelty_shift,
    )
