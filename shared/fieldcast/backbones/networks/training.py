"""The one training loop: minibatches, a running mean of the weights, and early stopping on held-out time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

from fieldcast.backbones.base import Split
from fieldcast.backbones.graph import Batch, Feed
from fieldcast.backbones.machine import torch_device
from fieldcast.common.arrays import Floats, Ints

BATCH_ROWS = 128
FEWEST_STEPS_A_ROUND, MOST_STEPS_A_ROUND = 20, 200
"""Between them, a round is a third of a pass over the rows."""
MOST_ROUNDS, PATIENCE = 40, 4
LEAST_GAIN = 0.001
"""A round that lowers the held-out loss by a smaller share counts against the patience."""
MOST_JUDGED_ROWS = 3072
THREADS_PAY_FROM = 500_000
"""Parameters. Below this, more threads only wait for each other."""
_one_at_a_time = Lock()


class Learner(nn.Module):
    """`forward` takes a batch's arrays by name, and returns one value per row."""

    learning_rate: float

    def loss(self, value: Tensor, target: Tensor) -> Tensor:
        """Return what early stopping judges by."""
        raise NotImplementedError

    def objective(self, batch: dict[str, Tensor], target: Tensor) -> Tensor:
        """Return what training minimises."""
        return self.loss(self(**batch), target)


def train(make: Callable[[], Learner], feed: Feed, target: Floats, split: Split) -> Learner:
    """Return the network as it was when it did best on the held-out rows. The same rows give the same network."""
    device, draw = torch_device(), np.random.default_rng(0)
    truth = torch.as_tensor(target, dtype=torch.float32, device=device)
    judged = np.sort(draw.permutation(split.held_out)[:MOST_JUDGED_ROWS])
    trial = [tensors(feed(rows), device) for rows in np.array_split(judged, -(-len(judged) // (2 * BATCH_ROWS)))]
    steps = int(np.clip(len(split.training) // (3 * BATCH_ROWS), FEWEST_STEPS_A_ROUND, MOST_STEPS_A_ROUND))
    batches = _shuffled(split.training, draw)

    @torch.no_grad()
    def judge(network: Learner) -> float:
        return float(network.loss(torch.cat([network(**batch) for batch in trial]), truth[judged]))

    with _seeded():
        network = make().to(device)
        if sum(each.numel() for each in network.parameters()) < THREADS_PAY_FROM:
            torch.set_num_threads(1)
        optimiser = torch.optim.Adam(network.parameters(), network.learning_rate, fused=True)
        mean, best = deepcopy(network).eval(), deepcopy(network).eval()
        losses = [judge(best)]
        while len(losses) <= MOST_ROUNDS and not _stalled(losses):
            for _ in range(steps):
                rows = next(batches)
                optimiser.zero_grad()
                network.objective(tensors(feed(rows), device), truth[rows]).backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
                optimiser.step()
                _follow(mean, network, 2 / steps)
            losses.append(judge(mean))
            if losses[-1] < min(losses[:-1]):
                best = deepcopy(mean)
    return best.cpu()


def tensors(batch: Batch, device: str = "cpu") -> dict[str, Tensor]:
    """Return a batch as torch takes it."""
    return {name: torch.as_tensor(values, device=device) for name, values in batch.items()}


def _stalled(losses: list[float]) -> bool:
    return len(losses) > PATIENCE and not min(losses[-PATIENCE:]) < (1 - LEAST_GAIN) * min(losses[:-PATIENCE])


def _shuffled(rows: Ints, draw: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from np.array_split(draw.permutation(rows), -(-len(rows) // BATCH_ROWS))


@torch.no_grad()
def _follow(mean: Learner, network: Learner, share: float) -> None:
    for own, other in zip(mean.parameters(), network.parameters(), strict=True):
        own.lerp_(other, share)


@contextmanager
def _seeded() -> Iterator[None]:
    """torch's seed and thread count belong to the process, so they are borrowed and given back."""
    with _one_at_a_time, torch.random.fork_rng(devices=[]):
        threads = torch.get_num_threads()
        torch.manual_seed(0)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
