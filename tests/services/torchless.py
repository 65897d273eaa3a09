"""The `fieldcast` program, in which no service but the trainer can import torch or what comes with it."""

import sys

from fieldcast_services.cli.main import main


class Uninstalled:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in ("torch", "onnx", "tabpfn"):
            raise ModuleNotFoundError(name)


if __name__ == "__main__":
    if sys.argv[2] != "trainer":
        sys.meta_path.insert(0, Uninstalled)
    main()
