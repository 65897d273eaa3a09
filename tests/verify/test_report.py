"""The report of a simulated region with a map, rain and frost, in a real browser."""

import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

from fieldcast.simulation.region import write_simulated_region
from fieldcast_services.cli.main import app

STATION, GROUP = "=<b>{}</b>", "=1+1 <img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    region = write_simulated_region(folder, days=12, leads=27, stations=10, targets=["temperature", "precipitation"])
    region.write_text(f"{region.read_text()}\n[frost]\nthresholds = [7, -30]\n")
    for name, extra in (("stations.csv", {"group": GROUP}), ("observations.csv", {})):
        table = pd.read_csv(folder / name)
        table.assign(station=table["station"].map(STATION.format), **extra).to_csv(folder / name, index=False)
    options = ["--output", folder / "report", "--store", folder / "store", "--backbone", "lightgbm", "--folds", 1]
    done = CliRunner().invoke(app, ["evaluate", *map(str, [region, *options])], catch_exceptions=False)
    assert done.output.endswith(f"Open {folder / 'report/report.html'}\n")
    return folder / "report"


@pytest.fixture
def report(page, folder, tmp_path):
    """Opened far from its CSV files. It may fetch nothing, and the browser may complain of nothing."""
    address, asked, logged = shutil.copy(folder / "report.html", tmp_path / "sent.html").as_uri(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: logged.append(message.text))
    page.goto(address)
    yield page
    assert [url for url in asked if not url.startswith("data:")] == [address] and not logged


def test_it_opens_with_the_verdict_and_draws_every_view(report):
    verdict = report.locator("#verdict").bounding_box()
    assert verdict["y"] + verdict["height"] < report.viewport_size["height"]
    assert "lightgbm" in report.locator("h2").first.inner_text()
    assert report.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    temperature, rain = (report.locator(name) for name in ("#temperature", "#precipitation"))
    assert temperature.locator(".maps figure").count() == rain.locator(".maps figure").count() == 4
    assert rain.get_by_role("columnheader", name="Precision").count() == 1
    for event in ("a night’s minimum", "temperature"):
        assert temperature.get_by_alt_text(f"{event} below 7\u00a0°C").count() == 1
    assert "−30" not in temperature.inner_text() and "frost" not in rain.inner_text()
    assert not {"nan", "nan%", "None", "inf"} & set(report.inner_text("body").split())
    report.locator("footer").scroll_into_view_if_needed()
    assert report.get_by_text("SIMULATED data:").bounding_box()["y"] == 0


def test_its_table_shows_the_numbers_of_the_csv_file_that_it_holds(report, folder):
    with report.expect_download() as download:
        report.get_by_role("link", name="splits.csv").click()
    assert download.value.path().read_bytes() == (folder / "splits.csv").read_bytes()
    numbers = (
        pd.read_csv(folder / "splits.csv").query("variable == 'temperature'").set_index(["method", "time", "space"])
    )
    table = report.locator("#temperature table", has=report.locator("caption", has_text="MAE"))
    splits = [(time, space) for time in ("training", "later") for space in ("seen", "held_out")]
    for method in ("raw", "lightgbm-knn"):
        shown = table.locator("tbody tr", has_text=method).locator("td").all_inner_texts()
        assert shown == [f"{numbers.at[(method, *split), 'mae']:.2f}" for split in splits]
    assert numbers["simulated"].all()


def test_names_stay_text_in_the_page_and_in_the_csv_files(report, folder):
    assert report.get_by_role("rowheader", name=GROUP).count() == 2
    assert report.locator("figcaption", has_text="=<b>SIM").count() >= 2
    assert pd.read_csv(folder / "station_scores.csv")["station"].str.startswith("'=").all()
    assert set(pd.read_csv(folder / "breakdowns.csv").query("view == 'group'")["key"]) == {f"'{GROUP}"}


def test_it_fits_a_phone(report):
    report.set_viewport_size({"width": 375, "height": 700})
    assert report.evaluate("document.documentElement.scrollWidth") == 375
