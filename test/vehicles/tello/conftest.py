from contextlib import ExitStack, closing

import pytest
from emulators.tello.bench import Bench

from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.tello import driver
from drone_stack.vehicles.tello.settings import TelloSettings
from drone_stack.vehicles.tello.traits import TYPICAL, traits_file


@pytest.fixture
def calibrated():
    """Saves the emulator's traits, but for the changes given, where the driver looks for them."""

    def save(**changes):
        traits = {"full_climb": 0.7, "speed_scale": 1.45, "climb_scale": 1.45} | changes
        TYPICAL.model_copy(update=traits).write(traits_file(TelloSettings()))

    return save


@pytest.fixture
def on_bench(monkeypatch):
    """Gives a bench, on which `tello` is the connected driver."""
    with ExitStack() as stack:

        def connect(*options, bench=None, autonomous=False):
            bench = bench or stack.enter_context(closing(Bench(*options)))
            monkeypatch.setattr(driver, "Radio", lambda *_: bench.radio())
            link = Link("127.0.0.1", TelloSettings(), clock=bench.clock, autonomous=autonomous)
            bench.tello = stack.enter_context(closing(driver.Tello(link)))
            bench.filming = False
            return bench

        yield connect
