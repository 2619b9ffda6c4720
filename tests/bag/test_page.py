"""The report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)

COLOUR_AT = """([x, y]) => {
  const { arena } = views[0], pixel = arena.pen.getImageData(arena.px(x), arena.py(y) + 3, 1, 1).data;
  return "#" + [...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("");
}"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("there is no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser, pe_bag):
    """Opens the page of some bags. It must raise no error, and ask for no other file."""
    page, troubles, requests = browser.new_page(offline=True), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type != "error" or troubles.append(message.text))
    page.on("request", requests.append)

    def open_report(*bags):
        page.goto(f"file://{pe_bag('report', *bags)['page']}")
        return page

    yield open_report
    page.close()
    assert (troubles, len(requests)) == ([], 1)


def test_episodes_are_listed_chosen_and_played(open_report, recorded):
    page = open_report(recorded)
    expect(page.locator(".episodes .badge")).to_have_text(["success", "failure"])
    expect(page.locator("#clock")).to_contain_text("0.0 / 2.")
    page.locator(".episodes tbody tr").nth(1).click()
    expect(page.locator("#clock")).to_contain_text("0.0 / 4.")
    picture = "document.querySelector('.arena').toDataURL()"
    before = page.evaluate(picture)
    page.click("#play")
    expect(page.locator("#clock")).to_have_text(
        f"{page.evaluate('length'):.1f} / {page.evaluate('length'):.1f} s"
    )
    expect(page.locator("#play")).to_have_text("Play")
    assert page.evaluate(picture) != before


def test_the_slider_draws_the_robot_where_it_was(open_report, messages, tmp_path):
    messages.drive()
    page = open_report(messages.write(tmp_path / "bag"))
    colour = page.evaluate("views[0].scene.robots[0].colour")
    page.locator("#time").fill("7.5")
    assert page.evaluate(COLOUR_AT, [1.5, 0]) == colour != page.evaluate(COLOUR_AT, [0.5, 0])
    expect(page.locator(".chart output")).to_have_text("commanded 0.20 · measured 0.20")


def test_two_bags_stand_side_by_side(open_report, recorded, messages, tmp_path):
    messages.json("/chatter", 0.0)
    page = open_report(recorded, messages.write(tmp_path / "empty"))
    expect(page.locator("h1")).to_have_text(["bag_v1", "empty"])
    left, right = (arena.bounding_box() for arena in page.locator(".arena").all())
    assert left["x"] + left["width"] < right["x"]
    page.select_option("#part", label="Whole bag")
    expect(page.locator("#clock")).to_have_text("0.0 / 6.7 s")


def test_names_from_a_bag_stay_text(open_report, messages, tmp_path):
    name = "</script><img src=x onerror=alert(1)>\"'{{7*7}}"
    messages.drive(f"/{name}", seconds=1)
    messages.json("/pe/events", 0.5, event=name, time_s=0.5, **{name: name})
    page = open_report(messages.write(tmp_path / "<b>bag"))
    for place in (".robots td", ".chart b", ".events td:nth-child(2)"):
        expect(page.locator(place).first).to_have_text(name)
    expect(page.locator("h1")).to_have_text("<b>bag")
    assert page.locator("img").count() == 0
