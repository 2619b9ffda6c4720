import os

import psutil
import pytest

from pe_bringup.process import OnExit, Plan, Process
from pe_bringup.supervisor import supervise
from pe_core import PeError

MODULES = {
    "crashes": "Path(f'life{os.getpid()}').touch(); os.kill(os.getpid(), signal.SIGKILL)",
    "waits_for_two_lives": "while len(list(Path().glob('life*'))) < 2: sleep(0.01)",
    "deaf": "signal.signal(15, signal.SIG_IGN); os.symlink(f'{os.getpid()}', 'pid'); sleep(500)",
    "fails_later": "while not Path('pid').is_symlink(): sleep(0.01)\nraise SystemExit(4)",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, body in MODULES.items():
        (tmp_path / f"{name}.py").write_text(
            f"import os, signal\nfrom pathlib import Path\nfrom time import sleep\n{body}"
        )

    def run(**rows):
        processes = [Process(name, name, name, on_exit=on_exit) for name, on_exit in rows.items()]
        supervise(Plan(processes, os.environ, (tmp_path / "concluded").touch))

    return run


def test_a_process_marked_to_restart_does_so_while_the_run_goes_on(run, tmp_path):
    run(crashes=OnExit.RESTART, waits_for_two_lives=OnExit.FINISH)
    assert (tmp_path / "concluded").exists()


def test_one_that_fails_by_itself_is_not_restarted_for_ever(run):
    with pytest.raises(PeError, match="fails_later exited with status 4"):
        run(deaf=OnExit.FINISH, fails_later=OnExit.RESTART)


def test_a_failure_is_named_and_a_process_that_will_not_stop_is_killed(run, tmp_path):
    with pytest.raises(PeError, match="fails_later exited with status 4"):
        run(deaf=OnExit.FINISH, fails_later=OnExit.FAIL)
    assert not psutil.pid_exists(int((tmp_path / "pid").readlink().name))
    assert not (tmp_path / "concluded").exists()
