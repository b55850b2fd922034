"""Who can hear a graph: by default only this machine, and never another flight on it."""

import errno
import logging
import os
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from drone_stack.core.errors import DroneStackError, unknown_name
from drone_stack.core.files import shipped

DOMAINS = 102  # higher ones would use the kernel's ephemeral ports
MAX_DOMAIN = 232
NAMESPACE = r"([A-Za-z](_?[A-Za-z0-9])*(/|$))*"
MAX_NAMESPACE = 64  # it must fit in a socket's name
# Each of these would take discovery past the loopback profile.
WIDENING = ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS_LOCALHOST_ONLY")
# A thread of Fast DDS then sends, and puts a tick's samples of one topic in one datagram.
BATCHED = {"RMW_FASTRTPS_PUBLICATION_MODE": "ASYNCHRONOUS"}


class Network(NamedTuple):
    """What each node of one flight is started with."""

    domain: int
    arguments: list[str]
    environment: dict[str, str]


@contextmanager
def flight_network(own_clock: bool = True) -> Iterator[Network]:
    """With `own_clock`, stamps are not the wall's, and stay out of the shared /diagnostics."""
    namespace = flight_namespace()
    arguments = ["--ros-args", "--disable-external-lib-logs", "-r", f"__ns:=/{namespace}"]
    arguments += ["-r", "/diagnostics:=diagnostics"] * own_clock
    with own_domain(namespace) as domain:
        environment = BATCHED | confined(os.environ) | {"ROS_DOMAIN_ID": str(domain)}
        yield Network(domain, arguments, environment)


def confined(environment: Mapping[str, str]) -> dict[str, str]:
    """A node's environment: on loopback, unless DRONE_STACK_NETWORK leaves that to ROS."""
    network = environment.get("DRONE_STACK_NETWORK") or "loopback"
    if network == "open":
        return dict(environment)
    if network != "loopback":
        raise DroneStackError(unknown_name("DRONE_STACK_NETWORK", network, ["loopback", "open"]))
    profile = str(shipped("config", "loopback.xml"))
    return {name: value for name, value in environment.items() if name not in WIDENING} | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,  # its name after Jazzy
        # LOCALHOST would add transports that listen on every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


def flight_namespace() -> str:
    """ROS_NAMESPACE without its outer slashes. ROS 2 itself ignores this variable."""
    namespace = os.environ.get("ROS_NAMESPACE", "").strip("/")
    if not re.fullmatch(NAMESPACE, namespace) or len(namespace) > MAX_NAMESPACE:
        raise DroneStackError(
            f"'{namespace}' is not a namespace: use up to {MAX_NAMESPACE} letters, digits and "
            "single underscores, starting with a letter"
        )
    return namespace


@contextmanager
def own_domain(namespace: str = "") -> Iterator[int]:
    """ROS_DOMAIN_ID, or the next domain in which no flight on this machine uses `namespace`."""
    text = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not text.isdecimal() or int(text) > MAX_DOMAIN:
        raise DroneStackError(f"ROS_DOMAIN_ID is '{text}': it must be from 0 to {MAX_DOMAIN}")
    wanted = int(text)
    # An abstract socket is a lock that all users share, and that ends with its process.
    with socket.socket(socket.AF_UNIX) as lock:
        for domain in (wanted, *((wanted + step) % DOMAINS for step in range(1, DOMAINS))):
            try:
                lock.bind(f"\0drone_stack/{domain}/{namespace}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                continue
            if domain != wanted:
                logging.getLogger(__name__).warning(
                    "another flight uses ROS domain %d: this one has ROS_DOMAIN_ID=%d",
                    wanted,
                    domain,
                )
            yield domain
            return
    raise DroneStackError("every ROS domain is in use by another flight on this machine")
