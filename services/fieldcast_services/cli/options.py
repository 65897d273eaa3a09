"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RegionFile = Annotated[Path, Argument(metavar="REGION", help="The region file.", show_default=False)]
REGIONS = Argument(metavar="REGION...", envvar="FIELDCAST_REGIONS", help="Region files, or folders of them.")
StoreLocation = Annotated[
    str | None,
    Option("--store", help="A folder or s3://bucket/prefix.  [default: $FIELDCAST_STORE, else ./fieldcast-store]"),
]
Backbone = Annotated[str | None, Option(help="Overrides [model] backbone.")]
Superres = Annotated[str | None, Option(help="Overrides [model] superres: kriging, knn or direct.")]
Predict = Annotated[str | None, Option(help="Overrides [model] predict: error or absolute.")]
