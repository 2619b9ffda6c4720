"""The result of one check."""

from collections.abc import Sequence
from enum import Enum
from itertools import groupby
from textwrap import indent
from typing import NamedTuple


class Verdict(str, Enum):
    """A note is something that only some uses need."""

    OK = "ok"
    NOTE = "note"
    FAIL = "FAIL"


class Finding(NamedTuple):
    """The text of a failure says how to fix it."""

    subject: str
    verdict: Verdict
    text: str


def describe(findings: Sequence[Finding]) -> str:
    lines = []
    for subject, group in groupby(findings, lambda finding: finding.subject):
        lines.append(subject)
        lines += [f"  {each.verdict.value:<4}  {indent(each.text, ' ' * 8).lstrip()}" for each in group]
    return "\n".join(lines)
