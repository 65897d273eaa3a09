"""The map page in Chromium."""

import re
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pydantic import SecretStr

from fieldcast.simulation.sensors import SILENT
from infra.processes import wait_for
from tests.api.conftest import MARKUP, POINT, TOKEN
from tests.api.made import hours_ago, publish
from tests.api.test_values import in_geotiff
from tests.standin import StandIn

DESKTOP = {"viewport": {"width": 1366, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):
    """Opens a page. An error in its console, a dialog or a request to another host fails the test."""
    faults = []
    with ExitStack() as contexts:

        def opened(api, link="", screen=DESKTOP, *, expected=None, also=()):
            page = contexts.enter_context(browser.new_context(**screen, timezone_id="Asia/Tokyo")).new_page()

            def logged(message):
                if message.type in ("error", "warning") and not (expected and expected in message.text):
                    faults.append(message.text)

            page.on("console", logged)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            own = re.compile("|".join(re.escape(each) for each in (str(api.base_url), *also)))
            page.route(lambda url: not own.match(url), lambda route: (faults.append(route.request.url), route.abort()))
            page.goto(f"{api.base_url}{link}")
            return page

        yield opened
    assert not faults


def tiles(page, pane):
    return page.locator(f".leaflet-{pane}-pane img.leaflet-tile-loaded")


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_it_opens_on_frost_and_a_click_gives_the_geotiffs_value(visit, api, hills, screen):
    page = visit(api, screen=screen)

    expect(page.get_by_role("button", name="Frost risk")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#notices")).to_contain_text(re.compile("Simulated.*Expired"))
    expect(page.locator("#legend")).to_contain_text("below 0 °C")
    for pane in ("value", "shade"):
        expect(tiles(page, pane).first).to_be_visible()
    chances = [int(text.split()[0]) for text in page.locator("#tab .chip").all_inner_texts()]
    assert chances == sorted(chances, reverse=True) != chances[::-1]

    page.get_by_role("button", name="Temperature").click()
    expect(page.locator("#legend")).to_contain_text("Temperature (°C)")
    page.locator("#time").fill("21")
    expect(page.locator("#when")).to_have_text("Wed 16 Apr, 06:00")
    page.locator("#map").click()
    expect(page.locator("#chart-temperature .js-fill").first).to_be_visible()
    page.wait_for_url(re.compile("point="))

    point = map(float, re.search(r"point=([-\d.]+),([-\d.]+)", page.url).groups())
    expected = in_geotiff(hills / "out/temperature.tif", *point)["2025-04-16T10:00:00Z"]
    shown = page.locator("#reading").inner_text()
    assert float(shown.split()[0].replace("−", "-")) == pytest.approx(expected, abs=0.051)
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]
    assert Axe().run(page).generate_report().strip() == "Found 0 accessibility violations:"

    again = visit(api, page.url.removeprefix(str(api.base_url)), screen)
    expect(again.locator("#reading")).to_have_text(shown)
    expect(again.locator("#when")).to_have_text("Wed 16 Apr, 06:00")


def test_the_keyboard_alone_moves_the_time_the_swipe_and_the_place(visit, api):
    page = visit(api, f"#layer=temperature&view={POINT['latitude']},{POINT['longitude']},12")
    expect(page.locator("#when")).to_have_text("Tue 15 Apr, 12:00")

    def reach(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        pytest.fail(f"Tab does not reach {name}")

    reach("compare")
    page.keyboard.press("Enter")
    expect(tiles(page, "raw").first).to_have_attribute("src", re.compile("statistic=raw"))
    reach("map")
    page.keyboard.press("Enter")
    expect(page.locator("#place-name")).to_have_text("36.600° N, 84.200° W")
    reach("swipe-handle")
    page.keyboard.press("ArrowLeft")
    page.wait_for_url(re.compile("swipe=45"))
    reach("time")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#reading-about")).to_contain_text("Tue 15 Apr, 13:00")
    expect(tiles(page, "value").first).to_have_attribute("src", re.compile("/temperature/5/"))
    reach("tab-fields")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#tab li").first).to_contain_text(re.compile(f"{SILENT}.*silent"))
    page.keyboard.press("ArrowRight")
    expect(page.locator("#tab")).to_contain_text(re.compile("How good were we lately.*Simulated.*error than the raw"))


def test_dragging_the_swipe_moves_the_edge_between_the_two_maps(visit, api):
    page = visit(api, "#swipe=50")
    page.locator("#swipe-handle").hover()
    page.mouse.down()
    page.mouse.move(200, 400)
    page.mouse.up()

    raw, ours = (
        [
            float(edge)
            for edge in re.findall(r"[-\d.]+", page.locator(f".leaflet-{pane}-pane").evaluate("e => e.style.clip"))
        ]
        for pane in ("raw", "value")
    )
    assert raw[1] == ours[3]
    assert raw[1] - raw[3] == pytest.approx(200, abs=2)


def test_names_stay_text_and_a_station_shows_its_observations(visit, api):
    page = visit(api)

    expect(page.locator(".field-name").first).to_have_text(MARKUP)
    page.get_by_role("button", name=MARKUP).click()
    expect(page.locator("#place-name")).to_have_text(MARKUP)
    page.get_by_role("tab", name="Stations").click()
    page.get_by_role("button", name=MARKUP).click()

    expect(page.locator("#place")).to_contain_text(re.compile("Station ·.*Observed"))
    expect(page.locator("#chart-temperature .point")).to_have_count(18)
    page.locator(".pin").hover(force=True)
    expect(page.locator(".leaflet-tooltip", has_text="%")).to_contain_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_a_fields_low_chance_does_not_reassure_on_a_night_that_is_covered_in_part(visit, serve, store):
    publish(store, hours_ago(1), level=9, box=None, night=(hours_ago(-3), hours_ago(-18)))
    api = serve(store)

    expect(visit(api).locator("#tab")).to_contain_text(re.compile("Covered only in part.*0 %.*north"))
    assert api.get("/page/tabs.js").headers["Cache-Control"] == "no-cache"


def test_a_private_map_asks_for_its_token_once_and_can_lie_on_a_base_map(visit, serve, store):
    publish(store, hours_ago(1))
    with StandIn() as host:
        api = serve(store, token=SecretStr(TOKEN), basemap=f"{host.url}/{{z}}/{{x}}/{{y}}.png", basemap_credit=MARKUP)
        page = visit(api, expected="status of 40", also=[host.url])
        for token in ("wrong", TOKEN):
            page.get_by_label("Access token").fill(token)
            page.keyboard.press("Enter")
            expect(
                page.get_by_text("not the right one") if token == "wrong" else tiles(page, "value").first
            ).to_be_visible()
        page.reload()
        expect(tiles(page, "value").first).to_be_visible()
        expect(page.locator("#notices")).to_be_empty()
        expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
        assert host.requests
    assert TOKEN not in page.url + page.evaluate("document.cookie")


def test_it_waits_on_an_empty_store_and_shows_a_region_without_a_map_and_when_it_is_stale(visit, serve, store):
    page = visit(api := serve(store), "docs")
    expect(page.get_by_text("/v1/forecast").first).to_be_visible()
    page.clock.install()
    page.goto(str(api.base_url))
    expect(page.get_by_text("Nothing is published yet")).to_be_visible()

    for age in (19, 13):
        publish(store, hours_ago(age), leads=48, box=None)
    wait_for(lambda: any(each["stale"] for each in api.get("/v1/regions").json()), "the second run", 10)
    page.clock.fast_forward(61_000)

    expect(page.locator("#notices")).to_contain_text("Stale. No newer run")
    page.get_by_role("button", name="101").click()
    expect(page.locator("#reading")).to_have_text(re.compile(r"1[34]\.0 °C"))
