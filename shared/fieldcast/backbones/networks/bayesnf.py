"""Bayesian neural fields (Saad et al. 2024), as an ensemble of maximum a posteriori fits that train side by side."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from fieldcast.backbones.networks.training import Learner
from fieldcast.backbones.settings import BayesNfSettings


class Layer(nn.Module):
    """One dense layer per member. Weights are of order 1, as their prior has them, and scaled by the fan-in."""

    def __init__(self, members: int, inputs: int, outputs: int, *, start: float = 1) -> None:
        super().__init__()
        self.fan_in = inputs**-0.5
        self.weight = nn.Parameter(start * torch.randn(members, inputs, outputs))
        self.bias, self.scale = (nn.Parameter(torch.zeros(members, 1, size)) for size in (outputs, 1))

    def forward(self, values: Tensor, input_scale: Tensor | float = 1) -> Tensor:
        scale = softplus(self.scale)
        result: Tensor = values @ (self.weight * (input_scale * self.fan_in * scale)) + self.bias * scale
        return result


class NeuralField(Learner):
    """Two hidden layers over groups of features, each group with a learned positive scale."""

    learning_rate = 0.02
    group: Tensor

    def __init__(self, groups: list[int], settings: BayesNfSettings, rows: int) -> None:
        """`groups` numbers the group of each feature, and `rows` is how many there are to weigh the prior against."""
        super().__init__()
        members, width, self.rows = settings.members, settings.width, rows
        self.register_buffer("group", torch.tensor(groups))
        self.group_scale = nn.Parameter(torch.zeros(members, max(groups) + 1, 1))
        self.first, self.second = Layer(members, len(groups), width), Layer(members, width, width)
        self.last = Layer(members, width, 1, start=0)
        self.elu_share = nn.Parameter(torch.zeros(members, 1, 1))
        self.log_noise = nn.Parameter(torch.zeros(members, 1))

    def members(self, features: Tensor) -> Tensor:
        """Return (member, row) values."""
        hidden = self._activation(self.first(features, softplus(self.group_scale)[:, self.group]))
        value: Tensor = self.last(self._activation(self.second(hidden)))
        return value[..., 0]

    def forward(self, features: Tensor) -> Tensor:
        return self.members(features).mean(dim=0)

    def loss(self, value: Tensor, target: Tensor) -> Tensor:
        return nn.functional.mse_loss(value, target)

    def objective(self, batch: dict[str, Tensor], target: Tensor) -> Tensor:
        """The negative log posterior per row: a normal likelihood, and a standard logistic prior on every parameter."""
        surprise = 0.5 * ((self.members(**batch) - target) / self.log_noise.exp()) ** 2 + self.log_noise
        parameters = torch.cat([each.flatten() for each in self.parameters()])
        prior = (2 * softplus(parameters) - parameters).sum() / len(self.log_noise)
        return surprise.mean() + prior / self.rows

    def _activation(self, values: Tensor) -> Tensor:
        share = self.elu_share.sigmoid()
        return share * nn.functional.elu(values) + (1 - share) * values.tanh()
