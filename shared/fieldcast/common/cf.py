"""What all readers and writers of CF NetCDF share."""

from threading import Lock

HDF5 = Lock()
"""Hold it for every call: HDF5 is not thread-safe."""
UDUNITS = str.maketrans({"°": "deg", "²": "2"})
