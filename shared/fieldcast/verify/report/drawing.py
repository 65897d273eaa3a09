"""What the report's charts share. They hold no text of a user's: names go in the page's captions."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldcast.backbones.registry import BACKBONES
from fieldcast.verify.metrics import RAW
from fieldcast.verify.trials import method_settings

INK, GREY, LOSS = "#1c1c1c", "#7a7f87", "#b3261e"
# Okabe and Ito's palette, which readers with colour blindness can tell apart.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
WIDE, MEDIUM, SMALL = (10.4, 2.4), (5.0, 3.1), (2.7, 2.6)
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fieldcast",
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "lines.markersize": 4,
    "date.converter": "concise",
    "savefig.dpi": 150,
}


@dataclass(frozen=True)
class Picture:
    """An image that is its own address."""

    caption: str
    source: str


def data_address(data: bytes, media_type: str) -> str:
    """Return a URL that holds the bytes."""
    return f"data:{media_type};base64,{b64encode(data).decode()}"


@contextmanager
def chart(inches: tuple[float, float], x_label: str = "", y_label: str = "") -> Iterator[Axes]:
    """Yield new axes in the report's style. Call `picture` before leaving."""
    with rc_context(_STYLE):
        yield Figure(inches, layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def picture(axes: Axes, caption: str) -> Picture:
    """Return a chart as SVG, with a legend above it of whatever has a label."""
    figure, file = axes.get_figure(root=True), BytesIO()
    assert figure is not None
    if axes.get_legend_handles_labels()[1]:
        columns = int(figure.get_figwidth() / 1.5)
        figure.legend(loc="outside upper center", ncols=columns, columnspacing=1.2, handletextpad=0.5)
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(caption, data_address(file.getvalue(), "image/svg+xml"))


def colour_of(method: str) -> str:
    """Return the colour of a method's backbone."""
    return GREY if method == RAW else PALETTE[list(BACKBONES).index(method_settings(method)[0]) % len(PALETTE)]
