"""The game with maps, as a graph."""

import numpy as np
import pytest

from pe_core import load_game, load_player
from pe_core.maps.floor import Floor
from pe_core.play import wire
from pe_core.play.match import Match
from pe_core.sim.evaluation import play_episodes
from pe_core.state import Body
from pe_env_node.gazebo.world import GazeboWorld
from pe_ros import convert, topics
from pe_ros.node import spin_until

EXACT = "detection_rate=[1]", "pose_noise=0", "message_delay_s=0"
GAME = load_game("seek", ["pursuers=2", "time_limit_s=2", "sensing_range=8", *EXACT])
PLAYERS = {"pursuer": "divide", "evader": "still"}


@pytest.fixture
def start_by_hand(start_module, tmp_path):
    (tmp_path / "game.yaml").write_text(GAME.to_json())

    def start(seed, robots, *arguments):
        referee = start_module("pe_env_node", "game.yaml", "--sim=builtin", "--seed=2", *arguments)
        players = [PLAYERS[robot.partition("_")[0]] for robot in robots]
        return referee, *(
            start_module("pe_policy_node", "game.yaml", robot, f"--policy={player}", f"--seed={seed}")
            for robot, player in zip(robots, players, strict=True)
        )

    return start


def test_the_graph_plays_the_episodes_of_the_batched_simulator(start_pe):
    fields = ["pursuers=2", "evaders=2", "sensing_range=3", "capture_distance=0.9", "time_limit_s=50"]
    fields += ["track_loss=0", "vary=true", "message_loss=0.3"]
    arguments = ["--policy=divide", "--opponent=still", "--episodes=2", "--seed=2", "--json"]
    run = start_pe("run", "seek", "--sim=builtin", *arguments, *(f"--set={field}" for field in fields))
    game = load_game("seek", fields)
    expected = play_episodes(game, {team: load_player(game, team, PLAYERS[team]) for team in PLAYERS}, 2, 2)
    outcomes = run.result()["outcomes"]
    assert [o["seconds"] for o in outcomes] == pytest.approx(expected.seconds)
    assert [o["success"] for o in outcomes] == expected.success.tolist()
    assert expected.success.any()


def test_no_unseen_evader_is_in_a_pursuers_tracks(start_by_hand, node, spin, listen):
    own = [listen(topics.tracks(name)) for name in GAME.robot_names[:2]]
    poses, told, maps = listen(topics.POSES), listen(topics.team("pursuer")), listen(topics.MAP)
    drawn = set()
    drawing = topics.MARKERS.subscribe(node, lambda m: drawn.update(k.ns for k in m.markers if k.points))
    start_by_hand(2, GAME.robot_names, "--episodes=1000")
    layers = {"walls", *(f"pursuer_{k}/{layer}" for k in range(2) for layer in ("sight", "belief"))}
    spin(lambda: drawn >= layers)
    node.destroy_subscription(drawing)
    spin(lambda: len(maps) > 1 and told and len({"evader_0" in m.joint_names for m in own[0][:-10]}) == 2)

    game = GAME.for_seed(2)
    for episode in range(2):
        floor, grid = game.floor(episode), maps[episode]
        assert np.array_equal(np.reshape(grid.data, (grid.info.height, -1)) == 100, floor.solid)
        assert (grid.info.origin.position.x, grid.info.origin.position.y) == (floor.x, floor.y)

    truth, sightings = {convert.stamp_of(m): convert.read_tracks(m) for m in poses}, {}
    for stamp, (episode, bodies) in truth.items():
        assert list(bodies) == GAME.robot_names
        sightings[stamp] = {
            name
            for name in GAME.robot_names[:2]
            if game.sees(game.charts(episode), bodies[name], bodies["evader_0"], GAME.sensing_range)
        }
    heard = [m for messages in own for m in messages if convert.stamp_of(m) in truth]
    assert {name for m in heard for name in m.joint_names[1:]} == set(GAME.robot_names)
    known = ["evader_0" in m.joint_names for m in heard]
    assert known == [bool(sightings[convert.stamp_of(m)]) for m in heard]
    assert 0 < np.mean(known) < 1
    for message in (m for m in told if convert.stamp_of(m) in truth):
        _, sender, *seen = message.joint_names
        assert seen == ["evader_0"] * (sender in sightings[convert.stamp_of(message)])


def test_a_node_with_another_seed_refuses_to_drive(start_by_hand, listen, node):
    commands = listen(topics.cmd_vel("pursuer_0"))
    _, robot = start_by_hand(3, ["pursuer_0"])
    assert robot.finish() == 1
    assert "another map than this node's" in robot.output
    assert not spin_until(node, lambda: commands, 0.2)


def test_tracks_wait_for_the_poses_of_their_stamp_and_carry_a_capture():
    match, pairing, writer = Match(GAME, 0), wire.Pairing(GAME), convert.TracksWriter()
    match.begin(0)
    match.bodies[2].caught = 1.0
    tracks = match.all_tracks()
    own, poses = wire.split_poses(tracks)
    assert pairing.poses(1, 0, {}) is pairing.tracks(2, 0, own[0]) is None
    assert pairing.poses(2, 0, poses) == pairing.tracks(2, 0, own[0]) == (2, 0, tracks[0])
    writer.write(convert.to_time(2), 0, own[0])
    assert [body.caught for body in wire.read_tracks(writer.message)[1].values()] == [0, 0, 1]


@pytest.mark.gazebo
def test_gazebo_has_each_maps_walls_and_none_of_the_last_ones(domain, monkeypatch):
    monkeypatch.setenv("GZ_PARTITION", "walls")  # or an earlier test's server would take the requests
    world = GazeboWorld(GAME)
    for wall, corner in ((20, 0.0), (30, 5e4), (24, -3.0)):
        free = np.ones((40, 60), bool)
        free[:, wall] = False
        world.build(floor := Floor.around(free, 0.05, corner, corner), floor)
        bodies = [Body(x=corner + 0.5, y=corner + y) for y in (0.5, 1.0, 1.5)]
        world.place(bodies)
        for _ in range(70):
            world.advance(bodies, [(0.16, 0.0), (0.0, 0.0), (0.0, 0.0)])
        assert bodies[0].x - corner == pytest.approx(0.05 * wall - GAME.body_radius, abs=5e-3)
