"""timm's attention layers, with the same results from less work."""

from typing import Any

import torch
from timm.layers.attention import Attention
from torch import Tensor, nn


class _PackedAttention(nn.Module):
    """timm's attention without its copies: ONNX's operator parts the heads by itself."""

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.qkv, self.proj, self.heads = attention.qkv, attention.proj, attention.num_heads

    def forward(self, tokens: Tensor, attn_mask: Tensor | None = None, **_: object) -> Tensor:
        query, key, value = self.qkv(tokens).chunk(3, 2)
        mixed = torch.onnx.ops.attention(
            query, key, value, attn_mask, q_num_heads=self.heads, kv_num_heads=self.heads
        )[0]
        projected: Tensor = self.proj(mixed)
        return projected


def pack_attention(model: Any) -> None:
    for block in model.blocks:
        block.attn = _PackedAttention(block.attn)


class OneQueryPool(nn.Module):
    """An attention pool has one query, so the tokens need no keys or values of their own."""

    def __init__(self, pool: Any) -> None:
        super().__init__()
        self.proj, self.norm, self.mlp = pool.proj, pool.norm, pool.mlp
        keys, values = pool.kv.weight.unflatten(0, (2, pool.num_heads, -1))
        query = pool.scale * pool.q(pool.latent).reshape(pool.num_heads, 1, -1)
        self.probes, self.values = nn.Buffer((query @ keys)[:, 0]), nn.Buffer(values.mT.clone())
        self.bias = nn.Buffer(pool.kv.bias.chunk(2)[1].clone())

    def forward(self, tokens: Tensor) -> Tensor:
        """Of one picture."""
        mixed = (self.probes @ tokens[0].T).softmax(1) @ tokens[0]
        pooled = self.proj((mixed[:, None] @ self.values).reshape(1, -1) + self.bias)
        token: Tensor = pooled + self.mlp(self.norm(pooled))
        return token
