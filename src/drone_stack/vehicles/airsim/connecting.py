"""Reaching AirSim, with every failure put as one line that has its remedy."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

from drone_stack.core.errors import DroneStackError
from drone_stack.core.files import shipped
from drone_stack.vehicles.airsim.api import Api
from drone_stack.vehicles.airsim.dialect import MALFORMED
from drone_stack.vehicles.airsim.rpc import Connection, RpcError
from drone_stack.vehicles.contract import CONNECT_S

USUAL_HOST, USUAL_PORT = "127.0.0.1", 41451
RETRY_S = 0.05
LEAST_WAIT_S = 1.0  # near the deadline too, so that the right cause is named
USE_OUR_SETTINGS = f"start AirSim with {shipped('config', 'airsim_settings.json')} as its settings"


def host_and_port(address: str | None) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{(address or '').strip().removeprefix('tcp://')}")
        if parts.path:
            raise ValueError(parts.path)
        return parts.hostname or USUAL_HOST, USUAL_PORT if parts.port is None else parts.port
    except ValueError as error:
        raise DroneStackError(f"AirSim's address is HOST or HOST:PORT, not '{address}'") from error


class Connecting:
    """All that is done through it shares one deadline."""

    def __init__(self, address: str | None, vehicle: str) -> None:
        self._host, self._port = host_and_port(address)
        self._vehicle, self._deadline = vehicle, time.monotonic() + CONNECT_S
        self.name = f"AirSim at {self._host}:{self._port}"
        self.opened = ExitStack()

    def open(self) -> Api:
        connection = Connection(self._host, self._port, self._left_s())
        return Api(self.opened.enter_context(closing(connection)), self._vehicle)

    def attempts(self, api: Api, failure: str) -> Iterator[None]:
        """Goes on until the caller leaves the loop, or else ends in `failure`."""
        until = time.monotonic() + self._left_s()
        while time.monotonic() < until:
            api.connection.set_timeout(self._left_s())
            yield
            time.sleep(RETRY_S)
        raise DroneStackError(f"{self.name} {failure}")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """What has been opened is closed if the block fails."""
        with ExitStack() as on_failure:
            on_failure.push(self.opened)
            try:
                yield
            except OSError as error:
                raise DroneStackError(
                    f"{self.name} does not answer ({error.strerror or error}): start it, and "
                    "check --address against LocalHostIp and ApiServerPort in its settings.json"
                ) from error
            except (RpcError, *MALFORMED) as error:
                raise DroneStackError(
                    f"{self.name} is not set up as expected ({error}): {USE_OUR_SETTINGS}, or "
                    "give its names under `airsim:` in --params"
                ) from error
            on_failure.pop_all()

    def _left_s(self) -> float:
        return max(self._deadline - time.monotonic(), LEAST_WAIT_S)


def reset(address: str | None, vehicle: str) -> None:
    """Put the vehicle back where it was spawned, and wait until it has come to rest there."""
    connecting = Connecting(address, vehicle)
    with connecting.explained(), connecting.opened:
        api = connecting.open()
        api.connection.call("reset")
        still = 0
        for _ in connecting.attempts(api, "does not come to rest after a reset"):
            still = 0 if abs(api.read(None).velocity).max() > 0.05 else still + 1
            if still * RETRY_S >= 0.5:  # it is dropped from a little above the ground
                return
