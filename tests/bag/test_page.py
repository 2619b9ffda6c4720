"""The report, in a real browser."""

import re
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)

COLOUR_AT = """([x, y, below = 3]) => {
  const { arena } = views[0], pixel = arena.pen.getImageData(arena.px(x), arena.py(y) + below, 1, 1).data;
  return "#" + [...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("");
}"""
NOTE_TEXTS = """
const draw = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, x, y, most = Infinity) {
  const width = Math.min(this.measureText(text).width, most);
  const share = { center: 0.5, right: 1 }[this.textAlign] ?? 0;
  (this.canvas.texts ??= []).push([text, x - share * width, y - 9, width, 11]);
  draw.apply(this, arguments);
};"""
TEXTS_AT = """(share) => {
  for (const canvas of [...all("canvas"), ...views.map((view) => view.arena.backdrop)]) canvas.texts = [];
  time = share * length;
  redraw();
  const drawn = ({ arena }) => [[...arena.backdrop.texts, ...arena.canvas.texts], arena.width, arena.height];
  const charts = all(".chart canvas").map((each) => [each.texts, each.clientWidth, each.clientHeight]);
  return [...views.map(drawn), ...charts];
}"""
CUT_OFF = """() => all("body :not(script, option)")
  .filter((each) => each.getBoundingClientRect().right > innerWidth
    || (each.clientWidth && each.scrollWidth > each.clientWidth + 1))
  .map((each) => each.outerHTML.slice(0, 80))"""
IN_VIEW = """() => all("figure").every((each) => {
  const { top, bottom } = each.getBoundingClientRect();
  return top >= controls.getBoundingClientRect().bottom && bottom <= innerHeight
    && each.querySelector("canvas").clientHeight > 150;
})"""
PHONE = {"width": 360, "height": 640}
OWN = {
    "pursuit": (["Widest opening (°)", "To obstacle (m)"], ["capture distance", "obstacle", "boundary"]),
    "tag": (["Widest opening (°)", "To obstacle (m)"], ["capture distance", "obstacle", "boundary"]),
    "chase": ([], ["capture distance"]),
    "seek": (
        ["In sight", "To wall (m)"],
        [
            "capture distance",
            "wall",
            "in a pursuer's sight",
            "where pursuer_0 expects an evader",
            "out of the game",
        ],
    ),
    "shadow": (["In band", "To obstacle (m)"], ["watching band", "obstacle", "boundary"]),
    "escort": (["Who is out"], ["goal", "sentinel", "boundary", "out of the game"]),
    "formation": (
        ["Shape error (m)", "To obstacle (m)"],
        ["slot in the shape", "goal", "obstacle", "boundary"],
    ),
}
"""The columns and the entries of the key that not every game has."""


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
    page, troubles, requests = browser.new_page(offline=True), [], set()
    page.set_default_timeout(60_000)
    page.add_init_script(NOTE_TEXTS)
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type != "error" or troubles.append(message.text))
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))

    def open_report(*bags):
        page.result = pe_bag("report", *bags)
        page.goto(f"file://{page.result['page']}")
        return page

    yield open_report
    page.close()
    assert (troubles, len(requests)) == ([], 1)


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def check_phone(page):
    """Nothing is cut off, no label overprints another, and choosing an episode brings it into view."""
    page.set_viewport_size(PHONE)
    page.locator(".episodes tbody button").nth(1).click()
    assert page.evaluate(IN_VIEW)
    page.evaluate("all('details').forEach((each) => (each.open = true))")
    page.add_style_tag(content=".scroll { content-visibility: visible }")
    for share in (0, 0.5, 1):
        for labels, width, height in page.evaluate(TEXTS_AT, share):
            assert all(0 <= x <= width - w and 0 <= y <= height - h for _, x, y, w, h in labels), labels
            for (one, x, y, w, h), (other, u, v, p, q) in combinations(labels, 2):
                assert not (x < u + p and u < x + w and y < v + q and v < y + h), (one, other)
        assert page.evaluate(CUT_OFF) == []


def test_every_game_has_a_page_of_its_own(open_report, run):
    page, game = open_report(run.bag), run.game
    rows, (columns, signs) = page.result["outcomes"], OWN[game.name]
    printed = re.findall(r"^(episode \d+: \w+)", run.printed, re.MULTILINE)
    assert [text.lower() for text in texts(page, ".part option")] == [*printed, "whole bag"]

    heads = texts(page, ".episodes th")
    assert {own for each, _ in OWN.values() for own in each if own in heads} - {"To wall (m)"} == set(
        columns
    ) - {"To wall (m)"}
    assert all(any(texts(page, f".episodes td:nth-child({k + 1})")) for k in range(len(heads)))
    keys = set()
    for index, row in enumerate(rows):
        page.select_option(".part", str(index))
        keys |= set(texts(page, "#above .key span"))
        assert texts(page, ".cause span") == [f"{row['cause']}." if row["cause"] else ""]
        page.click(".cause button")
        assert page.evaluate("time") == pytest.approx(row["closest_s"])
        if game.name not in {"shadow", "formation"}:
            assert float(texts(page, ".chart output")[0]) == pytest.approx(row["closest"], abs=0.06)
    assert keys & {own for _, each in OWN.values() for own in each} == set(signs)
    assert keys >= {*game.role_sizes, "closest approach"}

    page.locator("#time").fill("0")
    page.locator(".part").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert (page.evaluate("time"), page.input_value(".part")) == (pytest.approx(game.tick_s), "1")
    for quantity, readout in {
        "speed": r"commanded \d.*measured \d",
        "latency": r"tracks to command \d",
    }.items():
        page.select_option("#quantity", quantity)
        own = [
            text
            for text in texts(page, ".chart header")
            if f": {quantity} (" in text and re.search(readout, text)
        ]
        assert [text.partition(":")[0] for text in own] == game.robot_names
    assert ("turn rate" in texts(page, "#quantity option")) == game.robot.steers
    page.select_option("#quantity", "speed")
    check_phone(page)
    assert {text.removesuffix(" (out)") for text, *_ in page.evaluate(TEXTS_AT, 1)[0][0]} >= {
        *game.robot_names
    }


def test_escort_shows_what_its_agents_never_found(open_report, run_of):
    page = open_report(run_of("escort").bag)
    assert page.evaluate("Object.values(views[0].scene.scenery).map((bodies) => bodies.length)") == [5, 5]


def test_seek_draws_each_episodes_walls(open_report, run_of):
    run = run_of("seek")
    page = open_report(run.bag)
    for episode in range(2):
        page.select_option(".part", str(episode))
        floor = run.game.for_seed(0).floor(episode)
        cells = [
            (row, column)
            for row in range(7, len(floor.solid), 23)
            for column in range(7, floor.solid.shape[1], 23)
        ]
        agreeing = 0
        for row, column in cells:
            x, y = floor.x + (column + 0.5) * floor.resolution, floor.y + (row + 0.5) * floor.resolution
            agreeing += (page.evaluate(COLOUR_AT, [x, y, 0]) == "#8a9099") == floor.solid[row, column]
        assert agreeing >= 0.9 * len(cells)  # a label or a robot may cover a wall


def test_after_back_the_menu_and_the_episode_agree(open_report, recorded):
    page = open_report(recorded)
    page.select_option(".part", "1")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator(".verdict")).to_have_text("Episode 1: failure at 4.0 s")
    assert (page.input_value(".part"), texts(page, ".chosen button")) == ("1", ["1"])


def test_events_are_on_the_charts_clock(open_report, rehearsed):
    page = open_report(rehearsed)
    (row,) = page.result["outcomes"]
    stop = page.locator(".events tr", has=page.get_by_text("stop", exact=True)).locator("button")
    for part, expected in {"0": row["seconds"], "-1": row["start_s"] + row["seconds"]}.items():
        page.select_option(".part", part)
        stop.click()
        shown = float(stop.text_content())
        assert shown == pytest.approx(page.evaluate("time"), abs=0.01)
        assert shown == pytest.approx(
            expected - page.evaluate("views[0].part.whole ? views[0].part.start : 0"), abs=0.2
        )
    assert {"event", "watchdog stop"} <= set(texts(page, "#plots .key span"))


@pytest.mark.parametrize(
    ("kept", "lacks", "drawn"),
    [
        (
            "odom|cmd_vel",
            "no game, episodes or tracks, so the page cannot show an arena, clearances, outcomes or latency",
            {"commanded", "measured"},
        ),
        ("odom", "tracks or commands, so .* or commanded speeds", {"measured"}),
        ("cmd_vel", "tracks or poses, so .* paths or measured speeds", {"commanded"}),
        ("odom|tom/cmd_vel", "or commands of jerry, so .* their commanded speeds", {"commanded", "measured"}),
        ("chatter", "no odometry, poses or commands", set()),
    ],
)
def test_someone_elses_bag_says_what_is_missing_and_draws_nothing_empty(
    open_report, messages, tmp_path, kept, lacks, drawn
):
    messages.drive("/tom", seconds=2)
    messages.drive("/jerry", seconds=2)
    messages.json("/chatter", 0.0)
    messages[:] = [message for message in messages if re.search(kept, message[0])]
    page = open_report(messages.write(tmp_path / "bag"))
    expect(page.locator("header .missing")).to_have_text(re.compile(lacks))
    assert {text.split()[0] for text in texts(page, ".chart output span")} == drawn
    assert (page.is_visible(".arena"), page.is_visible("#play")) == ("measured" in drawn, bool(drawn))
    assert set(texts(page, ".key span")) == (
        {"jerry", "tom", "path, last 30 s", "whole path"} if "measured" in drawn else set()
    )
    assert not {"Latency (ms)", "Filtered", "Episode", "latency"} & {*texts(page, "th, option")}


def test_like_bags_are_paired(open_report, recorded, rewritten, tmp_path):
    def other_player_and_sooner(topic, data, *times):
        return topic, data.replace(b'"pure"', b'"lead"').replace(b'"seconds": 4.0', b'"seconds": 3.0'), *times

    page = open_report(recorded, rewritten(recorded, tmp_path / "other", other_player_and_sooner))
    assert texts(page, "figcaption .quiet") == [
        f"pursuer: {name} · evader: random · seed 3" for name in ("pure", "lead")
    ]
    assert [page.locator(each).count() for each in (".part", "#quantity", "#unlike")] == [1, 1, 0]
    page.select_option(".part", "1")
    page.locator("#time").fill("3.5")
    assert texts(page, ".verdict") == ["Episode 1: failure at 4.0 s", "Episode 1: failure at 3.0 s"]
    assert texts(page, ".verdict.failure") == ["Episode 1: failure at 3.0 s"]
    assert "its episode ended" in texts(page, "#plots .key span")
    left, right = (arena.bounding_box() for arena in page.locator(".arena").all())
    assert left["x"] + left["width"] < right["x"]
    check_phone(page)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (b'"seed": 3', b'"seed": 4', "The seeds differ"),
        (b'"height": 2.0', b'"height": 3.0', "differ in height"),
        (None, None, "pursuit and seek"),
    ],
)
def test_unlike_bags_are_not_paired(open_report, recorded, rewritten, run_of, tmp_path, old, new, why):
    def changed(topic, data, *times):
        return topic, data.replace(old, new), *times

    page = open_report(
        recorded, rewritten(recorded, tmp_path / "other", changed) if old else run_of("seek").bag
    )
    expect(page.locator("#unlike")).to_contain_text(why)
    check_phone(page)
    assert [text.partition(":")[0] for text in texts(page, ".verdict")] == ["Episode 1", "Episode 0"]


def test_episodes_are_listed_chosen_and_played_to_their_end(open_report, recorded):
    page = open_report(recorded)
    expect(page.locator(".episodes .badge")).to_have_text(["success", "failure"])
    expect(page.locator("#clock")).to_contain_text("0.0 / 2.")
    page.locator(".episodes tbody tr").nth(1).click()
    expect(page.locator("#clock")).to_contain_text("0.0 / 4.")
    page.select_option(".part", "0")
    picture = "document.querySelector('.arena').toDataURL()"
    before = page.evaluate(picture)
    page.click("#play")
    expect(page.locator("#clock")).to_have_text(
        f"{page.evaluate('length'):.1f} / {page.evaluate('length'):.1f} s"
    )
    expect(page.locator("#play")).to_have_text("Play")
    assert page.input_value(".part") == "0"
    assert page.evaluate(picture) != before


def test_the_slider_draws_the_robot_where_it_was(open_report, messages, tmp_path):
    messages.drive()
    page = open_report(messages.write(tmp_path / "bag"))
    colour = page.evaluate("views[0].scene.robots[0].colour")
    page.locator("#time").fill("7.5")
    assert page.evaluate(COLOUR_AT, [1.5, 0]) == colour != page.evaluate(COLOUR_AT, [0.5, 0])
    assert texts(page, ".chart output span") == ["commanded 0.20", "measured 0.20"]


def test_a_bag_may_be_compared_with_an_empty_one(open_report, recorded, messages, tmp_path):
    messages.json("/chatter", 0.0)
    page = open_report(recorded, messages.write(tmp_path / "empty"))
    expect(page.locator("h1")).to_have_text(["bag_v1", "empty"])
    page.locator(".part").first.select_option(label="Whole bag")
    expect(page.locator("#clock")).to_have_text("0.00 / 6.70 s")


def test_names_from_a_bag_stay_text(open_report, messages, tmp_path):
    name = "</script><img src=x onerror=alert(1)>\"'{{7*7}}"
    messages.drive(f"/{name}", seconds=1)
    messages.json("/pe/events", 0.5, event=name, time_s=0.5, **{name: name})
    page = open_report(messages.write(tmp_path / "<b>bag"))
    for place in (".robots td", ".chart b", ".key span", ".events .name"):
        expect(page.locator(place).first).to_contain_text(name)
    expect(page.locator("h1")).to_have_text("<b>bag")
    assert page.locator("img").count() == 0
