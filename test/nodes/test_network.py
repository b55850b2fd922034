import os
from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.validate_namespace import validate_namespace

from drone_stack.core.errors import DroneStackError
from drone_stack.nodes.network import confined, flight_namespace, own_domain


def test_only_an_explicit_choice_opens_the_network():
    shell = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "ground-station"}
    assert not confined(shell).items() & shell.items()
    assert confined(shell | {"DRONE_STACK_NETWORK": "open"}).items() >= shell.items()
    with pytest.raises(DroneStackError, match="did you mean 'open'"):
        confined({"DRONE_STACK_NETWORK": "opn"})


def test_flights_share_a_domain_only_under_different_namespaces(tmp_path):
    left, right = f"{tmp_path.parent.name}/left", f"{tmp_path.parent.name}/right"
    with own_domain(left) as first, own_domain(left) as second, own_domain(right) as third:
        assert first == third != second
    with own_domain(left) as again:
        assert again == first


@given(st.text("a1_/-", max_size=6))
def test_an_accepted_namespace_is_one_that_ros_accepts(text):
    with mock.patch.dict(os.environ, ROS_NAMESPACE=text), suppress(DroneStackError):
        assert validate_namespace(f"/{flight_namespace()}")


def test_a_bad_namespace_is_named(monkeypatch):
    monkeypatch.setenv("ROS_NAMESPACE", "/fleet/drone_2/")
    assert flight_namespace() == "fleet/drone_2"
    monkeypatch.setenv("ROS_NAMESPACE", "drone-2")
    with pytest.raises(DroneStackError, match="'drone-2' is not a namespace"):
        flight_namespace()


@pytest.mark.parametrize("domain", ["-1", "233", "seven"])
def test_a_bad_domain_is_named(monkeypatch, domain):
    monkeypatch.setenv("ROS_DOMAIN_ID", domain)
    with pytest.raises(DroneStackError, match=f"ROS_DOMAIN_ID is '{domain}'"), own_domain():
        pass
