"""Running DINOv2's later blocks on fewer tokens (after Bolya et al. 2023).

By then many patches say the same. Those most like another share its way through the blocks, so a
small, odd thing keeps a token of its own. Merging in earlier blocks loses texture, and in
SigLIP 2 it loses accuracy at any depth.
"""

import math
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

# For each run of blocks, the likeness to another patch from which one may be merged. A run ends
# where a view reads the patches.
_ALIKE = {range(7, 9): 0.73, range(9, 12): 0.79}
_LEAST_SHARE, _LEAST_KEPT = 0.47, 84  # of the tokens


class MergedBlocks(nn.Module):
    """For one picture. Each token leaves with the change that its group underwent.

    It keeps the `least` number of tokens, and any more that are not `alike`.
    """

    def __init__(self, blocks: Any, patches: int, least: int, alike: float | None) -> None:
        super().__init__()
        self.blocks, self.least, self.alike = blocks, least, alike
        turns = functional.pad(_scattered_order(math.isqrt(patches)), (1, 0), value=-1)
        are_patches = (turns >= 0) & (turns[:, None] >= 0)
        # Of two like patches only the later counts as spare, or both would be given up.
        self.not_earlier = nn.Buffer(-4.0 * ~(are_patches & (turns < turns[:, None])))
        self.preference = nn.Buffer(4.0 * (torch.eye(len(turns)) - 1.0 * ~are_patches))
        self.preference[0, 0] = 4.0  # the class token stays alone

    def forward(self, tokens: Tensor) -> Tensor:
        features = functional.normalize(self.blocks[0].norm1(tokens)[0])
        likeness = features @ features.T
        nearest, count = (likeness + self.not_earlier).amax(1), self.least
        if self.alike:
            count = cast(int, (nearest < self.alike).sum().clamp_min(count).item())
            torch._check(count >= self.least)  # for the exporter
            torch._check(count <= len(nearest))
        kept = nearest.topk(count, largest=False).indices
        groups = (likeness + self.preference).index_select(0, kept).argmax(0)
        members = (groups == torch.arange(count)[:, None]).float()
        sizes = members.sum(1, keepdim=True)
        merged = start = (members / sizes) @ tokens
        for block in self.blocks:
            merged = block(merged, attn_mask=sizes.log().T.expand(count, -1))
        return tokens + (merged - start).index_select(1, groups)


def merge_tokens(model: Any, spares_clutter: bool) -> None:
    """A cluttered picture loses much by a fixed number of tokens, and takes longer without."""
    patches = model.patch_embed.num_patches
    if (least := max(_LEAST_KEPT, round(_LEAST_SHARE * patches))) >= patches:
        return
    for run, alike in _ALIKE.items():
        blocks = model.blocks[run.start : run.stop]
        for place in run:
            model.blocks[place] = nn.Identity()
        model.blocks[run.start] = MergedBlocks(
            blocks, patches, least, alike if spares_clutter else None
        )


def _scattered_order(side: int) -> Tensor:
    """Each patch's turn, such that the first few are spread over the picture: Bayer's matrix."""
    order = torch.zeros(1, 1)
    while len(order) < side:
        order = torch.cat([torch.cat([4 * order + e for e in row], 1) for row in ((0, 2), (3, 1))])
    return order[:side, :side].flatten()
