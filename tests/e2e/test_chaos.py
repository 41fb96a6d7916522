import os

import pytest

from testbed.places import BIN, ROOT
from testbed.process import Process

pytestmark = pytest.mark.skipif("ROLLWAY_SANITIZED" in os.environ, reason="it bounds memory")


def chaos(folder, *arguments):
    env = {"ROLLWAY_BIN": str(BIN), "TMPDIR": str(folder)}
    with Process([ROOT / "ops/chaos", "--longest", 2, *arguments], folder / "chaos.log", env) as run:
        return run.spawn().wait(timeout=900), run.log()


def test_the_guarantees_hold_through_every_kind_of_fault(tmp_path):
    status, output = chaos(tmp_path)
    assert status == 0, output
    assert "no gap, no corrupt event" in output


def test_a_collector_that_acknowledges_too_early_is_found_out(tmp_path):
    status, output = chaos(tmp_path, "--acknowledge-early", "--only", "kill-loaded-collector")
    assert status == 1
    assert "there are gaps" in output
