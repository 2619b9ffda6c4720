import hashlib
import resource
from collections import Counter

import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from pe_analysis.bag.info import info
from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.replay import replay
from pe_analysis.bag.timeline.recording import Recording
from pe_core import load_game

RECORD = ("--record", "bag", "--patience", 100, "--json")
ENDLESS = ("run", "pursuit", "--sim=builtin", "--set=pursuers=1", "--policy=pure", "--episodes=1000", *RECORD)
HARMLESS = {"/pe/bag", "/pe/game", "/pe/fleet", "/pe/events", "/pe/transitions", "/diagnostics", "/clock"}
"""The names under which a bag may be played beside a live fleet."""


@pytest.mark.gazebo
def test_a_gazebo_run_is_reported_as_refereed_and_replays_alike(start_pe, linear_policy, tmp_path):
    overrides = ["time_limit_s=8", "vary=true", "width=3", "height=3", "obstacles=1"]
    game, policy = load_game("pursuit", overrides), tmp_path / "own.safetensors"
    linear_policy(game, scale=0.5, exploration=0.3).save(policy)
    players = ("--policy", policy, "--opponent=random", "--seed=4", "--episodes=3")
    refereed = start_pe("run", "pursuit", *(f"--set={o}" for o in overrides), *players, *RECORD).result()

    recording = Recording(tmp_path / "bag", every_track=True)
    summary = Analysis(recording).summary
    assert (recording.game, recording.notes) == (game, [])
    told = [{key: value for key, value in row.items() if value is not None} for row in refereed["outcomes"]]
    assert [{key: row[key] for key in told[0]} for row in summary["outcomes"]] == told
    ticks = [round(outcome["seconds"] / game.tick_s) for outcome in refereed["outcomes"]]
    for team, player in (("pursuer", str(policy)), ("evader", "random")):
        result, _ = replay(recording, team, player)
        assert result["commands"] == sum(ticks) * len(game.teams[team])
        assert result["max_difference"] < 1e-5
        recorded = result["robots"][f"{team}_0"]["recorded"]
        assert recorded.items() <= result["replayed"].items()
        assert ("sha256" in recorded) == (team == "pursuer")
    assert summary["robots"]["pursuer_0"]["sha256"] == hashlib.sha256(policy.read_bytes()).hexdigest()
    assert replay(recording, "pursuer", "pure")[0]["differing"] > sum(ticks)

    counts = {name: topic["count"] for name, topic in info(tmp_path / "bag")["topics"].items()}
    assert counts["/pe/transitions"] == sum(-(-count // game.decision_ticks) for count in ticks)
    with AnyReader([tmp_path / "bag"]) as reader:  # which decodes by the definitions in the bag
        decoded = Counter(c.topic for c, _, data in reader.messages() if reader.deserialize(data, c.msgtype))
    with (tmp_path / "bag/bag_0.mcap").open("rb") as file:
        indexed = Counter(c.topic for _, c, _ in make_reader(file, validate_crcs=True).iter_messages())
    assert decoded == indexed == +Counter(counts)
    assert {name for name in counts if not name.startswith("/pe/bag/")} <= HARMLESS


@pytest.mark.parametrize("cause", ["recorder was killed", "File too large"])
def test_a_recorder_that_fails_ends_the_run_and_leaves_a_readable_bag(start_pe, tmp_path, cause):
    run, file = start_pe(*ENDLESS), tmp_path / "bag/bag_0.mcap"
    run.wait_until(lambda: file.exists() and file.stat().st_size > 20_000)
    run.wait_until(lambda: any(episode.success is not None for episode in Recording(file).episodes))
    recorder = next(child for child in run.survivors() if "pe_analysis.recorder" in child.cmdline())
    if "killed" in cause:
        recorder.kill()
    else:
        recorder.rlimit(resource.RLIMIT_FSIZE, (file.stat().st_size + 5000,) * 2)
    assert run.finish() == 1
    assert cause in run.output
    recording = Recording(tmp_path / "bag", every_track=True)
    assert Analysis(recording).summary["episodes"] >= 1
    assert any("cut short" in note for note in recording.notes)
    assert replay(recording, "pursuer", "pure")[0]["differing"] == 0


def test_recording_never_writes_over_anything(start_pe, tmp_path):
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/notes.txt").write_text("mine")
    run = start_pe(*ENDLESS)
    assert run.finish() == 1
    assert "not an empty folder" in run.output
    assert [path.name for path in (tmp_path / "bag").iterdir()] == ["notes.txt"]


def test_a_rehearsal_is_recorded_with_its_fleet(start_pe, tmp_path):
    (tmp_path / "fleet.yaml").write_text(
        """
        timeout_s: 1
        arena: {width: 3, height: 3}
        rules: {time_limit_s: 2}
        robots:
          - {name: tom, team: pursuer, profile: turtlebot3_burger, policy: pure, start: {x: -1, y: 0},
             topics: {cmd_vel: /base/drive}}
          - {name: jerry, team: evader, profile: virtual, policy: random, start: {x: 1, y: 0}}
        """
    )
    rehearsal = ("--rehearse", "--sim=builtin", "--auto-start", "--episodes=1")
    (refereed,) = start_pe("deploy", "fleet.yaml", *rehearsal, "--record=bag", "--json").result()["outcomes"]
    recording = Recording(tmp_path / "bag")
    (reported,) = Analysis(recording).summary["outcomes"]
    assert all(reported[key] == refereed[key] for key in ("episode", "success", "seconds", "stopped"))
    assert (recording.notes, recording.game) == ([], recording.streams.fleet.game)
    assert all(robot.odometry and robot.commands and robot.decisions for robot in recording.robots)
    assert recording.robots[0].commands.topic == "/base/drive"
    assert {name for name in info(tmp_path / "bag")["topics"] if not name.startswith("/pe/bag/")} <= HARMLESS
