"""The manual's links lead somewhere, its names exist, and no block escapes the tests beside this one."""

import re
from importlib import import_module

import pytest
from typer.main import get_command

from fieldcast_services.cli.main import app
from fieldcast_services.cli.operating import SERVICE_NAMES, SINK_NAMES
from fieldcast_services.diagnosis.variables import known_variables
from fieldcast_services.runtime.catalogue import SERVICES, SINKS
from tests.manual.pages import BLOCKS, FENCED, NOT_RUN, PAGES, ROOT, TAKEN

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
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


def test_every_block_is_run_by_a_test():
    for file in [*ROOT.glob("tests/manual/test_*.py"), ROOT / "infra/checks/test_manual.py"]:
        import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    # A `text` block is a drawing.
    untested = [block for block in BLOCKS if block not in TAKEN and block.language != "text" and block.filled_in()]
    assert untested == [], "Give each to a test in tests/manual, with @runs."


def test_every_line_that_is_excused_is_still_in_the_manual():
    lines = [line for block in BLOCKS for line in block.text.splitlines()]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


@each_page
def test_the_commands_and_options_in_the_prose_exist(page):
    for span in re.findall(r"`fieldcast ([^`]+)`", prose(page)):
        command, words = get_command(app), span.replace("[", " ").split()
        while words and hasattr(command, "commands") and words != ["--help"]:
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= {*options, "--help"}, span


@each_page
def test_the_variables_are_ones_that_are_read(page):
    named = set(re.findall(r"\bFIELDCAST_(?!TEST_)\w*[A-Z0-9]\b", page.read_text("utf-8")))
    # CONTRIBUTING.md adds a model of that name.
    assert named - known_variables() <= {"FIELDCAST_REGIONAL_MIRRORS"}


def test_every_service_has_its_row_and_port_and_is_in_the_help():
    tables = prose(ROOT / "docs/services.md") + prose(ROOT / "docs/sinks.md")
    rows = re.findall(r"^\| `([\w-]+)` \|.*\| (\d{4}) \|$", tables, re.MULTILINE)
    assert dict(rows) == {name: str(service.port) for name, service in (SERVICES | SINKS).items()}
    assert f"{SERVICE_NAMES}, {SINK_NAMES}".split(", ") == [*SERVICES, *SINKS]
