"""The superresolution paper's transformer: each feature is a token, and attention runs across features."""

import torch
from torch import Tensor, nn

from fieldcast.backbones.networks.training import Learner
from fieldcast.backbones.settings import TransformerSettings


class Block(nn.Module):
    """Self-attention, then a feed-forward layer, each on normalised values and added to its input."""

    def __init__(self, settings: TransformerSettings) -> None:
        super().__init__()
        size, self.heads = settings.embedding, settings.heads
        self.size, self.norm = size, nn.LayerNorm(size)
        self.query, self.key, self.value, self.mix = (nn.Linear(size, size) for _ in range(4))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size), nn.Linear(size, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, size)
        )

    def forward(self, tokens: Tensor, wanted: int) -> Tensor:
        """Return the first `wanted` tokens, after they have attended to all."""
        normal = self.norm(tokens)
        parts = self.query(normal[:, :wanted]), self.key(normal), self.value(normal)
        query, key, value = (
            part.reshape(-1, int(part.shape[1]), self.heads, self.size // self.heads).transpose(1, 2) for part in parts
        )
        attended = nn.functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens[:, :wanted] + self.mix(attended.transpose(1, 2).reshape(-1, wanted, self.size))
        result: Tensor = tokens + self.feed_forward(tokens)
        return result


class FeatureTransformer(Learner):
    """The forecast is read from a summary token, beside a linear path. Dropout hides whole features."""

    learning_rate = 0.003

    def __init__(self, features: int, settings: TransformerSettings, *, robust: bool) -> None:
        super().__init__()
        self.robust, self.tokens, size = robust, features + 1, settings.embedding
        self.dropout = nn.Dropout(settings.dropout)
        self.slopes, self.identities = (nn.Parameter(torch.randn(self.tokens, size) / size**0.5) for _ in range(2))
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.depth))
        self.head, self.linear = nn.Linear(size, 1), nn.Linear(features, 1)
        # Untrained, it changes nothing, and early stopping can fall back on that.
        for each in (*self.head.parameters(), *self.linear.parameters()):
            nn.init.zeros_(each)

    def forward(self, features: Tensor) -> Tensor:
        with_summary = nn.functional.pad(self.dropout(features), (1, 0))
        tokens = with_summary[..., None] * self.slopes + self.identities
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens, 1 if number == len(self.blocks) else self.tokens)
        value: Tensor = self.head(tokens[:, 0]) + self.linear(features)
        return value[:, 0]

    def loss(self, value: Tensor, target: Tensor) -> Tensor:
        return (nn.functional.l1_loss if self.robust else nn.functional.mse_loss)(value, target)
