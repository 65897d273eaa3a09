"""The manual's links lead somewhere, and its examples work."""

import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from fieldcast.region import Region
from fieldcast_services.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return [text for name, text in FENCED.findall(page.read_text("utf-8")) if name == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_names_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []


def test_every_command_is_one_that_the_program_takes():
    lines = [line for page in PAGES for text in blocks(page, "sh") for line in text.replace("\\\n", "").splitlines()]
    calls = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fieldcast ")]
    assert len(calls) > 20
    for words in calls:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("fieldcast", words)


def test_every_region_file_and_part_of_one_is_valid(tmp_path):
    (whole,) = map(tomllib.loads, blocks(ROOT / "docs/region.md", "toml"))
    parts = [tomllib.loads(text) for page in PAGES for text in blocks(page, "toml")]
    assert len(parts) > 4
    for part in parts:
        Region.model_validate(whole | part, context={"folder": tmp_path})


def test_the_python_examples_forecast_brno_and_read_its_map(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    region = (real_data / "cases/brno/region.toml").read_text()
    Path("region.toml").write_text(region.replace("../..", str(real_data.resolve())))
    for name in ("region", "products"):
        (script := tmp_path / "example.py").write_text(blocks(ROOT / f"docs/{name}.md", "python")[0])
        names = runpy.run_path(script)
    assert all(5 < value < 30 for value in names["series"].values())
