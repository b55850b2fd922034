import importlib
import sys

import pytest

from drone_stack.vehicles.contract import Link
from drone_stack.vehicles.pi.settings import PiSettings


@pytest.fixture(autouse=True)
def chip(monkeypatch):
    """No test reaches a real bus."""
    module = importlib.import_module("emulators.pi_modules.smbus2")
    monkeypatch.setitem(sys.modules, "smbus2", module)
    monkeypatch.setattr(module, "CHIP", module.Mpu6050())
    return module.CHIP


@pytest.fixture(autouse=True)
def picamera(monkeypatch):
    """Nor a real camera."""
    module = importlib.reload(importlib.import_module("emulators.pi_modules.picamera2"))
    monkeypatch.setitem(sys.modules, "picamera2", module)
    yield module.Picamera2
    module.Picamera2.unhang.set()


@pytest.fixture
def link():
    def make(address=None, vehicle=None, autonomous=True, **settings):
        more = {"vehicle": vehicle} if vehicle else {}
        return Link(address, PiSettings(**settings), autonomous=autonomous, **more)

    return make


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("drone_stack.vehicles.pi.part.CONNECT_S", 0.6)
