import datetime as dt
import re
from pathlib import Path

import pytest

from pe_core import PeError, evaluate, game_from_json, load_game
from pe_core.files import read_yaml
from pe_core.play.match import Match
from pe_core.policies.contract import contract
from pe_deploy.fleet import Fleet
from pe_deploy.spec import Arena, FleetFile, Frame, Mark, Obstacle, Robot, Topics

FIXTURE = Path(__file__).parents[1] / "fixtures/fleet_v1.yaml"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        assert old in FIXTURE.read_text()
        (tmp_path / "lab.yaml").write_text(FIXTURE.read_text().replace(old, new, 1))
        return tmp_path / "lab.yaml"

    return edit


def test_a_fleet_is_a_game_within_every_robots_limits():
    game = load_game(FIXTURE)
    assert game.body_names == ["cat", "mouse", "obstacle_0"]
    assert (game.width, game.height, game.time_limit_s) == (3.0, 2.5, 20)
    assert (game.body_radius, game.half_track, game.top_turn, game.accel) == (0.171, 0.1165, 1.9, 0.9)
    assert (game.pursuer_speed, game.evader_speed, game.capture_distance) == (0.16, 0.21, 0.492)
    assert game_from_json(game.to_json()).robot_names == ["cat", "mouse"]
    assert evaluate(game, "lead", "random", episodes=20)["contacts"] == 0


def test_a_simulated_base_cuts_its_commands_to_steps_as_the_real_one_does():
    match = Match(load_game(FIXTURE), 0)
    match.begin(0)
    match.step([(0.0299, -0.509), (0.0299, -0.509)])
    burger, create3 = [(drive.command_0, drive.command_1) for drive in match.drives]
    assert (*burger, *create3) == pytest.approx((0.02, -0.5, 0.0299, -0.509))


def test_profiles_set_topics_types_and_where_the_watchdog_runs():
    cat, mouse = Fleet(FIXTURE).robots
    assert (cat.topic("cmd_vel"), cat.topic("odom")) == ("/cat/cmd_vel", "/cat/wheels/odom")
    assert mouse.topic("pose") == "/mouse/amcl_pose"
    assert (cat.command_type, mouse.command_type) == ("TwistStamped", "Twist")
    assert (cat.runs_onboard, mouse.runs_onboard) == (True, False)


@pytest.mark.parametrize("name", ["fleet", "two_against_one", "virtual_evader"])
def test_the_examples_take_the_default_games_policies(name):
    game, default = load_game(EXAMPLES / f"{name}.yaml"), load_game("pursuit")
    assert all(contract(game, team) == contract(default, team) for team in game.teams)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("policy: lookahead", "cmd_vel_type: TwistStamped", 17, "listens for Twist, not TwistStamped"),
        ("policy: lead", "cmd_vel_type: nav_msgs/Odometry", 23, "'TwistStamped' or 'Twist'"),
        ("name: cat", "name: mouse", 18, "Two robots have the name 'mouse'"),
        ("name: cat", "name: tb3-1", 18, "not a ROS name"),
        ("name: cat", "name: obstacle_0", 18, "pe itself uses"),
        ("x: -1.0, y: 0.0", "x: 0.7, y: 0.1", 15, "mouse overlaps cat"),
        ("x: -1.0, y: 0.0", "x: 0.2, y: 0.0", 15, "head start"),
        ("x: -1.0, y: 0.0", "x: -0.1, y: 0.8", 21, "cat overlaps obstacle_0"),
        ("x: -1.0, y: 0.0", "x: -1.4, y: 0.0", 21, "inside the arena"),
        ("x: -1.0", "x: .nan", 21, "finite"),
        ("policy: lead", "polcy: lead", 23, "Did you mean 'policy'"),
        ("time_limit_s", "time_limt_s", 10, "Did you mean 'time_limit_s'"),
        ("time_limit_s: 20", "safety_filter: false", 10, "cannot set `safety_filter`"),
        ("time_limit_s: 20", "pursuer_speed: 0.3", 10, "above 0.21"),
        ("policy: lead", "top_speed: 0.5", 23, "0.21 at most"),
        ("policy: lead", "radius: 0.1", 23, "larger than"),
        ("policy: lead", "onboard: false", 23, "never stops by itself"),
        ("turtlebot3_burger", "turtlebot3", 20, "Choose from"),
        ("turtlebot3_burger", "diff_drive_controller", 18, "needs `radius`"),
        ("/cat/wheels/odom", "/mouse/odom", 22, "already used by mouse"),
        ("odom: /cat/wheels/odom", "cmd_vel: cmd_vel_raw", 22, "already used by pe itself"),
        ("x: 0.0, y: 0.7", "x: 2.0, y: 0.7", 6, "outside the arena"),
        ("x: 0.8", "x: 0,8", 15, "with a point, not a comma"),
        ("{x: -1.0, y: 0.0}", "[-1.0, 0.0]", 21, "key: value"),
        ("policy: lead", "policy: lead\n    policy: pure", 24, "duplicate key"),
        ("  width", "\twidth", 3, "not tabs"),
        ("team: evader", "Team: evader", 13, "Did you mean 'team'"),
        ("create3", "Create3", 14, "Did you mean 'create3'"),
        ("team: evader", "team: pursuer", 11, "No robot has `team: evader`"),
    ],
)
def test_a_bad_fleet_is_refused_with_the_cause_and_the_line(edited, old, new, line, cause):
    with pytest.raises(PeError, match=rf"lab.yaml, line {line}: .*{cause}"):
        load_game(edited(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("format", "\ufeffformat"),
        ("\n", "\r\n"),
        ("0.15", "15e-2"),
        ("format: 1", "format: '1'"),
        ("3.0", "3"),
        ("time_limit_s: 20", "time_limit_s: '20.0'"),
    ],
)
def test_a_file_as_people_type_it_is_the_same_fleet(edited, old, new):
    assert Fleet(edited(old, new)).digest() == Fleet(FIXTURE).digest()


def test_a_section_may_be_commented_out(edited):
    assert load_game(edited("  time_limit_s", "#  time_limit_s")).time_limit_s == 30
    assert load_game(edited("    - {x: 0.0", "#   - {x: 0.0")).body_names == ["cat", "mouse"]
    assert Fleet(edited("{odom:", "# {odom:")).robot("cat").topic("odom") == "/cat/odom"


def test_a_fleet_has_at_most_16_robots():
    data = read_yaml(FIXTURE)
    data["arena"]["width"] = 20
    for k in range(14):
        data["robots"].append(
            {**data["robots"][1], "name": f"r{k}", "topics": {}, "start": {"x": 2 + k / 2, "y": 0}}
        )
    assert Fleet(FIXTURE, data).game.robots == 16
    data["robots"].append(data["robots"][0])
    with pytest.raises(PeError, match=r"line 11: .*limit is 16 entries, and there are 17"):
        Fleet(FIXTURE, data)


def test_a_newer_format_is_refused_by_name(edited):
    with pytest.raises(PeError, match="format version 3"):
        Fleet(edited("format: 1", "format: 3\nnew_key: 1"))


def test_a_policy_that_does_not_fit_is_refused_with_the_command_that_makes_one(edited, linear_policy):
    fleet = Fleet(edited("policy: lead", "policy: team.safetensors"))
    beside = fleet.path.with_name("team.safetensors")
    linear_policy(load_game("pursuit")).save(beside)
    with pytest.raises(PeError, match=r"(?s)line 23: cat: .*1.9 rad/s.*pe train \S+lab.yaml --team pursuer"):
        fleet.policy(fleet.robot("cat"))
    linear_policy(fleet.game).save(beside)
    assert fleet.policy(fleet.robot("cat")) == str(beside)


def test_the_digest_follows_the_room_and_not_the_policies(edited):
    digest = Fleet(FIXTURE).digest()
    assert Fleet(edited("policy: lead", "policy: pure  # for now")).digest() == digest
    assert Fleet(edited("width: 3.0", "width: 3.1")).digest() != digest
    assert Fleet(edited("time_limit_s: 20", "time_limit_s: 21")).digest() != digest


@pytest.mark.parametrize("section", [FleetFile, Arena, Robot])
def test_the_reference_has_every_key(section):
    rows = re.findall(r"^\| ([^|]*)\|", (EXAMPLES.parent / "docs/fleet.md").read_text(), re.MULTILINE)
    assert section.model_fields.keys() <= set(re.findall(r"`(\w+)`", "".join(rows)))


SECTIONS = {
    (): FleetFile,
    ("arena",): Arena,
    ("arena", "obstacles", 0): Obstacle,
    ("arena", "frames", "map"): Frame,
    ("robots", 0): Robot,
    ("robots", 0, "start"): Mark,
    ("robots", 1, "marker"): Frame,
    ("robots", 1, "topics"): Topics,
}
ABSURD = [
    1e300,
    -1e300,
    1e30,
    10**30,
    float("nan"),
    float("inf"),
    dt.date(2024, 1, 2),
    "x" * 5000,
    [[]],
]


def refusal(path, field, value):
    section = data = read_yaml(FIXTURE)
    for key in path:
        section = section[key] if isinstance(key, int) else section.setdefault(key, {})
    section[field] = value
    try:
        Fleet(FIXTURE, data)
    except PeError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("path", SECTIONS, ids=str)
def test_every_field_refuses_absurd_values_and_takes_a_tiny_one_only_as_a_zero(path):
    for field in SECTIONS[path].model_fields:
        assert [value for value in ABSURD if FIXTURE.name not in refusal(path, field, value)] == [], field
        assert refusal(path, field, 1e-300) or not refusal(path, field, 0.0), field
