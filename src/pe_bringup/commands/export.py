"""`pe export`: writes a policy as ONNX."""

from pathlib import Path

import click

from pe_bringup import options


@click.command("export")
@click.argument("source", metavar="POLICY")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The .onnx file.")
@click.option("--team", help="Whose shipped policy, if POLICY is a preset. [default: the game's first]")
@options.force
@options.as_json
def command(*, source: str, out: Path, team: str | None, force: bool, as_json: bool) -> None:
    """Write a policy as ONNX, checked against the NumPy actor.

    POLICY is a policy file, a run folder, or a preset's name.
    """
    from pe_core import PeError, load_policy
    from pe_core.outputs import check_output, output_path
    from pe_core.policies.onnx import OnnxPolicy
    from pe_trainer.models import export

    if out.suffix != ".onnx":
        raise PeError(f"--out must end in .onnx, and {out} does not.")
    check_output(out, force=force)
    policy = load_policy(source, team)
    if isinstance(policy, OnnxPolicy):
        raise PeError(f"{source} is an ONNX file already.")
    model = export.to_onnx(policy)
    error = export.check(policy, model)
    with output_path(out) as scratch:
        scratch.write_bytes(model)
    result = {"out": str(out), "team": policy.team, "bytes": out.stat().st_size, "max_error": error}
    text = (
        f"Wrote the {policy.team} of {policy.game.name} to {out} ({len(model) / 1e3:.0f} kB). In"
        f" onnxruntime it is within {error:.1e} of the NumPy actor, on {export.SAMPLES} random observations."
    )
    options.show(result, text, as_json=as_json)
