"""Trains the pursuers with BenchMARL's MAPPO, and brings them back as an ONNX file.

pip install ".[benchmarl]"
python examples/benchmarl_mappo.py runs/benchmarl
pe run pursuit --policy runs/benchmarl/trained.onnx --opponent potential
"""

from pathlib import Path

import click
import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

from pe_core.sim.adapters.benchmarl import Task, export_onnx


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--game", default="pursuit")
@click.option("--opponent", default="potential")
@click.option("--batches", default=200, help="Each is 8,192 decisions.")
@click.option("--seed", default=0)
def main(out: Path, game: str, opponent: str, batches: int, seed: int) -> None:
    out.mkdir(parents=True)
    config = ExperimentConfig.get_from_yaml()
    config.save_folder, config.loggers, config.evaluation = out, ["csv"], False
    config.on_policy_n_envs_per_worker, config.on_policy_collected_frames_per_batch = 256, 8192
    config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = 4, 1024
    config.lr, config.gamma, config.max_n_frames = 2e-3, 0.95, batches * 8192
    task = Task(game, opponents={"evader": opponent}, reward_scale=0.1)
    actor, critic = (MlpConfig([width] * 2, torch.nn.Linear, torch.nn.ReLU) for width in (64, 128))
    experiment = Experiment(task, MappoConfig.get_from_yaml(), actor, seed, config, critic)
    export_onnx(experiment, out / "untrained.onnx")
    experiment.run()
    export_onnx(experiment, out / "trained.onnx")


if __name__ == "__main__":
    main()
