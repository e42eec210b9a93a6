"""A trial outlives a slow clean-up and a broken REST stream. The engine is a mock."""

import socket
from types import SimpleNamespace
from unittest.mock import MagicMock, Mock

import pytest
from docker.errors import APIError

from objectives.real.clusters.docker import DockerCluster
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.rest_tunnel import RestTunnel
from objectives.real.clusters.scratch import EXCHANGE, HAS_CONTAINERS, owned_folder


@pytest.fixture
def slow_engine(monkeypatch):
    """An engine that fails to remove its one container so many times."""
    monkeypatch.setattr("objectives.real.clusters.docker.time.sleep", lambda _: None)

    def make(failures):
        client = MagicMock()
        client.api.containers.return_value = [{"Id": "taskmanager", "Labels": {}}]
        client.api.volumes.return_value = {"Volumes": None}
        client.api.remove_container.side_effect = [APIError("did not receive an exit event")] * failures + [None] * 9
        return client

    return make


def end_a_trial(client, scratch):
    with owned_folder(scratch) as folder:
        (folder / HAS_CONTAINERS).touch()
        DockerCluster(client, "image", ExchangeFolder(folder / EXCHANGE), None).close()
    return folder


def test_a_container_that_is_slow_to_die_is_removed_at_a_later_try(slow_engine, tmp_path):
    client = slow_engine(3)
    assert not end_a_trial(client, tmp_path / "scratch").exists()
    assert client.api.remove_container.call_count == 4


def test_one_that_outlasts_all_tries_is_left_to_the_next_trials(slow_engine, tmp_path):
    client, there = slow_engine(8), []
    left = end_a_trial(client, tmp_path / "scratch")
    for _ in range(2):
        with owned_folder(tmp_path / "scratch") as folder:
            assert DockerCluster(client, "image", ExchangeFolder(folder / EXCHANGE), None).start([], [])
            there.append((left.exists(), folder.exists()))
    assert there == [(True, True), (False, True)]


@pytest.fixture
def relays(monkeypatch):
    """A tunnel, and the far end of each stream that it may open."""
    monkeypatch.setattr("objectives.real.clusters.relay._TIMEOUT_S", 0.05)
    pairs = [socket.socketpair() for _ in range(2)]
    streams = [*(SimpleNamespace(output=near) for near, _ in pairs), *[APIError("not running")] * 2]
    yield RestTunnel(Mock(exec_run=Mock(side_effect=streams))), *(far for _, far in pairs)
    for pair in pairs:
        for end in pair:
            end.close()


def answer(relay, number):
    data = b'HTTP/1.1 200 OK\r\n\r\n{"n": %d}\n--end of answer--\n' % number
    relay.sendall(b"\1\0\0\0" + len(data).to_bytes(4) + data)


def test_a_get_goes_through_a_new_stream_when_the_first_has_broken(relays):
    tunnel, first, second = relays
    first.close()
    answer(second, 2)
    assert tunnel.request("/jobs") == {"n": 2}
    second.close()
    assert tunnel.request("/jobs") is None


def test_the_request_after_a_timeout_is_answered(relays):
    tunnel, _, second = relays
    answer(second, 2)
    assert [tunnel.request("/slow"), tunnel.request("/jobs")] == [None, {"n": 2}]


def test_a_post_is_never_sent_twice(relays):
    tunnel, first, second = relays
    first.shutdown(socket.SHUT_WR)
    answer(second, 2)
    assert [tunnel.request("/savepoints", {}), tunnel.request("/jobs")] == [None, {"n": 2}]
    assert second.recv(100) == b"GET /jobs\n"
