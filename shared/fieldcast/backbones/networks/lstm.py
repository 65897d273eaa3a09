"""The error paper's network: an LSTM encoder, a decoder rolled out once per lead, and an MLP head."""

import torch
from torch import Tensor, nn

from fieldcast.backbones.networks.training import Learner

EMBEDDING = 4
SILENCED_SHARE = 0.1
"""Of stations' observations and of categories are hidden in training, so that their absence is no surprise."""


def outlier_focused_loss(errors: Tensor, alpha: float) -> Tensor:
    """Return mean((|e| + 1)^α · |e|). At α = 0 it is the mean absolute error."""
    sizes = errors.abs()
    return ((sizes + 1) ** alpha * sizes).mean()


class ErrorLstm(Learner):
    """One network for all stations, which an embedding tells apart."""

    learning_rate = 0.003
    observed: Tensor

    def __init__(
        self, features: int, categories: list[int], observed: list[list[bool]], hidden: int, alpha: float, unit: float
    ) -> None:
        """Make an untrained network, which predicts no error.

        Args:
            features: How many numbers describe the forecast itself.
            categories: How many values each category has. Value 0 means unknown.
            observed: For each station of a window and each channel, whether that is an observation.
            hidden: The size of the states.
            alpha: Of the loss.
            unit: The size of an output of 1 in the variable's own unit, in which the loss is defined.
        """
        super().__init__()
        self.alpha, self.unit = alpha, unit
        self.register_buffer("observed", torch.tensor(observed, dtype=torch.bool))
        self.embeddings = nn.ModuleList(nn.Embedding(count, EMBEDDING, padding_idx=0) for count in categories)
        self.of_forecast = nn.Linear(features + EMBEDDING * len(categories), hidden)
        self.of_clock = nn.Linear(4, hidden, bias=False)
        self.of_series = nn.Linear(self.observed.numel(), hidden, bias=False) if self.observed.numel() else None
        self.encoder, self.decoder = (nn.LSTM(hidden, hidden, batch_first=True) for _ in range(2))
        last = nn.Linear(hidden, 1)
        self.head = nn.Sequential(
            nn.Linear(hidden, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, hidden), nn.ReLU(), last
        )
        for each in last.parameters():
            nn.init.zeros_(each)

    def forward(
        self, features: Tensor, categories: Tensor, lead: Tensor, clock: Tensor, series: Tensor | None = None
    ) -> Tensor:
        """`lead` counts from 0, `clock` is (row, step, 4), and `series` is (row, step, station, channel)."""
        if self.training:
            categories = categories * (torch.rand(categories.shape, device=lead.device) >= SILENCED_SHARE)
        embedded = [embedding(categories[:, number]) for number, embedding in enumerate(self.embeddings)]
        steps = self.of_clock(clock) + self.of_forecast(torch.cat([features, *embedded], dim=1))[:, None]
        if self.of_series and series is not None:
            if self.training:
                silenced = torch.rand(len(series), 1, len(self.observed), 1, device=lead.device) < SILENCED_SHARE
                series = series * ~(silenced & self.observed)
            steps = steps + self.of_series(series.flatten(2))
        _, state = self.encoder(steps)
        # The decoder starts from the encoder's state, and meets the window's last step again at every turn.
        turns, _ = self.decoder(steps[:, -1:].expand(-1, lead.max() + 1, -1), state)
        value: Tensor = self.head(turns[torch.arange(lead.shape[0], device=lead.device), lead])
        return value[:, 0]

    def loss(self, value: Tensor, target: Tensor) -> Tensor:
        return outlier_focused_loss(self.unit * (value - target), self.alpha)
