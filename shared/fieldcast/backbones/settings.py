"""The tables below the region file's `[model]` section, one for each backbone that has settings."""

from typing import Self

from pydantic import Field, model_validator

from fieldcast.sections import Section
from fieldcast.variables import Variable


class TransformerSettings(Section):
    """`fieldcast train --tune` searches all five."""

    embedding: int = Field(default=16, ge=2, le=256)
    depth: int = Field(default=2, ge=1, le=12)
    heads: int = Field(default=2, ge=1, le=16)
    hidden: int = Field(default=32, ge=2, le=2048)
    dropout: float = Field(default=0.1, ge=0, le=0.9)

    @model_validator(mode="after")
    def _heads_share_the_embedding(self) -> Self:
        if self.embedding % self.heads:
            raise ValueError(f"embedding = {self.embedding} must be a multiple of heads = {self.heads}")
        return self


class BayesNfSettings(Section):
    """The published size is 16 members of width 512."""

    members: int = Field(default=8, ge=1, le=64)
    width: int = Field(default=64, ge=2, le=1024)


class TabPfnSettings(Section):
    """The paper gives TabPFN a tenth of the rows."""

    share: float = Field(default=0.1, gt=0, le=1)
    most_rows: int = Field(default=1000, ge=100, le=10_000)
    """The weights were trained for up to 10,000; the library advises 1,000 on a CPU."""


class LstmSettings(Section):
    """The error paper's authors use α = 2 and a window of 30."""

    alpha: float | None = Field(default=None, ge=0, le=4)
    """How much more large errors count in the loss."""
    window: int = Field(default=30, ge=1, le=240)
    hidden: int = Field(default=32, ge=2, le=1024)

    def alpha_for(self, variable: Variable) -> float:
        """Return α. Unset, it aims at the variable's own statistic: 0 gives the median, and 1 comes near the mean."""
        return self.alpha if self.alpha is not None else float(variable.estimate == "mean")
