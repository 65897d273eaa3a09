"""The program as pip installs it, away from the checkout. Its dependencies are borrowed, so nothing is downloaded."""

import ast
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

from tests.standin import refusing_url

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def normal(requirement):
    return canonicalize_name(Requirement(requirement).name)


def pip(*arguments):
    run(sys.executable, "-m", "pip", *arguments, "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


@pytest.fixture(scope="module", params=["wheel", "git"])
def fieldcast(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        pip("wheel", CHECKOUT, "--wheel-dir", folder)
        source = next(folder.glob("*.whl"))
    elif (CHECKOUT / ".git").exists():
        source = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this copy is no git repository")
    pip("install", source, "--target", folder / "site")
    with refusing_url() as nowhere:
        settings = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
            "PYTHONPATH": os.pathsep.join([str(folder / "site"), sysconfig.get_path("purelib")]),
            "ALL_PROXY": nowhere,
            "FIELDCAST_STORE": "store",
        }
        # -S skips the .pth file through which this environment sees the checkout.
        program = sys.executable, "-S", folder / "site/bin/fieldcast"
        yield lambda *arguments, cwd: run(*program, *arguments, cwd=cwd, env=settings)


def test_the_demo_finds_frost_that_the_raw_model_misses_and_says_that_it_is_simulated(fieldcast, tmp_path):
    done = fieldcast("demo", cwd=tmp_path)
    assert done.stderr == "" and [path.name for path in tmp_path.iterdir()] == ["fieldcast-demo"]
    picture = tmp_path / re.search(r"Open (\S+):.*SIMULATED", done.stdout)[1]
    with Image.open(picture) as image:
        assert image.text["Title"].startswith("SIMULATED")
    table = pd.read_csv(picture.with_name("stations.csv"))
    assert table.station.nunique() == 36 and table.simulated.all()
    with rasterio.open(picture.with_name("temperature.tif")) as raster:
        assert raster.tags()["simulated"] == "True"
        assert 0.05 < (raster.read().min(axis=0) < 0).mean() < 0.95 and table.raw.min() > 0


def test_real_gfs_and_srtm_give_a_map_without_holes(fieldcast, real_data, tmp_path):
    done = fieldcast("forecast", real_data / "cases/brno/region.toml", "--output", "out", cwd=tmp_path)
    assert "No stations corrected" in done.stdout and (tmp_path / "out/map.png").exists()
    with rasterio.open(tmp_path / "out/temperature.tif") as raster:
        assert raster.res == (500, 500) and np.isfinite(raster.read()).all()


def test_the_lock_holds_all_that_the_programs_libraries_need_here():
    """A library that only the test or benchmark tools bring in is missing from `make demo`."""
    locked = defaultdict(set)
    for package in tomllib.loads((CHECKOUT / "uv.lock").read_text("utf-8"))["package"]:
        locked[package["name"]] |= {need["name"] for need in package.get("dependencies", [])}

    def closure(needs):
        found, waiting = set(), ["fieldcast"]
        while waiting:
            found.add(name := waiting.pop())
            waiting += set(needs(name)) - found
        return found

    def installed_needs(name):
        needs = map(Requirement, requires(name) or [])
        return [normal(need.name) for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]

    assert closure(installed_needs) - closure(locked.get) == set()


def test_every_imported_library_is_a_declared_dependency():
    files = (file for folder in ("schemas", "shared", "services") for file in (CHECKOUT / folder).rglob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    libraries = {name.partition(".")[0] for name in modules if not name.startswith("fieldcast")}
    declared, providers = set(map(normal, requires("fieldcast"))), packages_distributions()
    outside = libraries - sys.stdlib_module_names
    assert {name for name in outside if not declared & set(map(normal, providers.get(name, [name])))} == set()
