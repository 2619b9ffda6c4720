"""`pe doctor`: checks the install, and a fleet's live robots."""

from pathlib import Path

import click

from pe_bringup import options


@click.command("doctor")
@click.argument("fleet", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option("--robot", metavar="NAME", help="Check only this robot of FLEET.")
@options.as_json
def command(*, fleet: Path | None, robot: str | None, as_json: bool) -> None:
    """Check the install and, given FLEET, each live robot. It sends them no command."""
    from pe_bringup.doctor import install
    from pe_bringup.doctor.finding import Verdict, describe
    from pe_core.errors import PeError

    if robot and not fleet:
        raise PeError("--robot needs a fleet file.")
    findings = list(install.examine())
    if fleet and not any(finding.verdict is Verdict.FAIL for finding in findings):
        from pe_bringup.doctor import robots

        findings += robots.examine(fleet, robot)
    failures = sum(finding.verdict is Verdict.FAIL for finding in findings)
    result = {"failures": failures, "findings": [finding._asdict() for finding in findings]}
    options.show(result, describe(findings), as_json=as_json)
    if failures:
        raise PeError(f"{failures} of {len(findings)} checks failed.")
