"""The manual's commands, code and links work as written. Only their sizes are made smaller."""

import re
import shlex
from pathlib import Path

import click
import pytest

from pe_bringup.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL = {"--seconds": "1", "--episodes": "2"}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if re.match(r" *(\.venv/bin/)?pe ", line)]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@every_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@every_page
def test_commands_use_options_that_exist(page):
    for words in commands(page):
        command, rest = cli, words
        while isinstance(command, click.Group) and not rest[0].startswith("-"):
            command, rest = command.get_command(click.Context(command), rest[0]), rest[1:]
        known = {name for option in command.get_params(click.Context(command)) for name in option.opts}
        assert {word.partition("=")[0] for word in rest if word.startswith("--")} <= known, words


def test_the_python_page_runs():
    names = {}
    for code in blocks(ROOT / "docs/python.md", "python"):
        exec(code, names)
    env = names["pe_core"].make("tag")
    assert names["Charge"](env.game, "pursuer").act(env.reset()["pursuer"]).shape == (1, 3, 2)


@pytest.mark.gazebo
@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_a_newcomer_can_follow(name, start_pe, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for text in blocks(ROOT / name, "yaml", "python"):
        (tmp_path / text.split()[1]).write_text(text)
    for words in commands(ROOT / name):
        program = start_pe(
            *(SMALL.get(before, word) for before, word in zip(["", *words], words, strict=False)),
            *["--set=time_limit_s=5"] * (words[:2] == ["run", "seek"]),
        )
        assert program.finish() == 0, program.output
    assert list(tmp_path.glob("runs/*/best.safetensors"))
    assert list(tmp_path.rglob("*.html"))
