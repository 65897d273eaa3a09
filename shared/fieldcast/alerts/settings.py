"""The region file's `[alerts]` section."""

from pydantic import Field, PositiveFloat

from fieldcast.sections import Section, VariableName


class AlertSettings(Section):
    """When subscribers are told."""

    frost_probability: float = Field(default=0.3, gt=0, le=1)
    """Of any of the frost thresholds."""
    model_error: dict[VariableName, PositiveFloat] = {"temperature": 3, "wind_speed": 3, "precipitation": 2}
    """By variable, in its unit: how wrong the weather model must be expected to be."""
