"""Robots in network namespaces of their own, wherever a user may make those."""

import shutil
import subprocess
from contextlib import closing

import cut_link
import pytest
from terminal import PE, spare_domain


def has_namespaces():
    probe = ["unshare", "--map-root-user", "--net", "--mount", "ip", "link", "add", "air", "type", "bridge"]
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip")))
    return tools and subprocess.run(probe, capture_output=True, check=False).returncode == 0


@pytest.mark.skipif(not has_namespaces(), reason="needs iproute2 and user namespaces")
def test_a_burger_is_armed_only_by_its_own_nodes_which_stop_it_when_its_link_is_cut(tmp_path, fetch_types):
    with spare_domain(), closing(cut_link.Lab(tmp_path, "timeout_s: 1.0\n")) as lab:
        lab.build()
        misplaced = lab.run("station", PE, "deploy", "lab.yaml", "--robot", "cat")
        lab.wait_until(lambda: "is on another machine" in lab.station.log.read_text())
        assert not fetch_types(lab.station.family())
        status, output = lab.pe("start")
        assert status == 1
        assert "its base never stops by itself" in output
        misplaced.process.terminate()
        misplaced.process.wait()

        lab.run("cat", PE, "deploy", "lab.yaml", "--robot", "cat")
        trial = cut_link.try_cut(lab, "A Burger's link goes silent")
        assert trial.stop_failed
        assert trial.held
