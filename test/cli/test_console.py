import os
import subprocess
import sys

from drone_stack.cli.sim_options import given

NARRATE = """
from drone_stack.cli.console import progress_bars, say
with progress_bars() as progress:
    say("hovering")
    progress("route", 0.5)
print("landed")
"""


def test_a_closed_log_pipe_does_not_end_the_command():
    closed, log = os.pipe()
    os.close(closed)
    ran = subprocess.run([sys.executable, "-c", NARRATE], stdout=subprocess.PIPE, stderr=log)
    os.close(log)
    assert ran.stdout == b"landed\n"


def test_calm_and_clear_count_as_asked_for():
    assert given(weather="clear", wind=0.0, seed=0) == {"weather": "clear", "wind": 0.0}
    assert given(weather=None, wind=None) == {}
