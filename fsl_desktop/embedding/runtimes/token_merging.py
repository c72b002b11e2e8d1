"""Running DINOv2's later blocks on fewer tokens (after Bolya et al. 2023).

By then many patches say the same. Those most like another share its way through the blocks, so a
small, odd thing keeps a token of its own. Merging in earlier blocks loses texture, and in
SigLIP 2 it loses accuracy at any depth.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# The share of the tokens that each run of blocks keeps. A run ends where a view reads the patches.
_KEPT = {range(7, 9): 0.62, range(9, 12): 0.53}
_LEAST_KEPT = 84  # tokens


class MergedBlocks(nn.Module):
    """For one picture. Each token leaves with the change that its group underwent."""

    def __init__(self, blocks: Any, patches: int, kept: int) -> None:
        super().__init__()
        self.blocks, self.kept = blocks, kept
        turns = functional.pad(_scattered_order(math.isqrt(patches)), (1, 0), value=-1)
        are_patches = (turns >= 0) & (turns[:, None] >= 0)
        # Of two like patches only the later counts as spare, or both would be given up.
        self.not_earlier = nn.Buffer(-4.0 * ~(are_patches & (turns < turns[:, None])))
        self.preference = nn.Buffer(4.0 * (torch.eye(len(turns)) - 1.0 * ~are_patches))
        self.preference[0, 0] = 4.0  # the class token stays alone

    def forward(self, tokens: Tensor) -> Tensor:
        features = functional.normalize(self.blocks[0].norm1(tokens)[0])
        likeness = features @ features.T
        kept = (likeness + self.not_earlier).amax(1).topk(self.kept, largest=False).indices
        groups = (likeness + self.preference).index_select(0, kept).argmax(0)
        members = (groups == torch.arange(self.kept)[:, None]).float()
        sizes = members.sum(1, keepdim=True)
        merged = start = (members / sizes) @ tokens
        for block in self.blocks:
            merged = block(merged, attn_mask=sizes.log().T.expand(self.kept, -1))
        return tokens + (merged - start).index_select(1, groups)


def merge_tokens(model: Any) -> None:
    patches = model.patch_embed.num_patches
    for run, share in _KEPT.items():
        if (kept := max(_LEAST_KEPT, round(share * patches))) < patches:
            blocks = model.blocks[run.start : run.stop]
            for place in run:
                model.blocks[place] = nn.Identity()
            model.blocks[run.start] = MergedBlocks(blocks, patches, kept)


def _scattered_order(side: int) -> Tensor:
    """Each patch's turn, such that the first few are spread over the picture: Bayer's matrix."""
    order = torch.zeros(1, 1)
    while len(order) < side:
        order = torch.cat([torch.cat([4 * order + e for e in row], 1) for row in ((0, 2), (3, 1))])
    return order[:side, :side].flatten()
