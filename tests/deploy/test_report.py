from pe_env_node.report import Outcome, describe_scores, summarise


def outcome(success=False, stopped=None, contacts=0):
    return Outcome(episode=1, success=success, seconds=4.0, contacts=contacts, stopped=stopped)


def test_an_episode_that_a_fault_cuts_short_is_no_failure_but_its_contacts_count():
    result = summarise([outcome(True), outcome(), outcome(stopped="cat: its guard is silent", contacts=1)])
    assert [result[key] for key in ("success_rate", "episodes", "failures", "contacts")] == [0.5, 2, 1, 1]
    assert "1 of 2: 50.0% (95% interval 9.5% to 90.5%)" in describe_scores(result)[0]


def test_there_is_no_rate_when_no_episode_ran_to_its_end():
    result = summarise([outcome(stopped="the space bar")])
    assert (result["success_rate"], result["ci95"], result["failures"]) == (None, None, 0)
    assert "no episode ran to its end" in describe_scores(result)[0]


def test_episodes_from_one_start_get_no_interval():
    result = summarise([outcome(True)] * 3, fixed_start=True)
    assert (result["success_rate"], result["ci95"]) == (1, None)
    assert "3 of 3: 100.0% (no interval" in describe_scores(result)[0]
