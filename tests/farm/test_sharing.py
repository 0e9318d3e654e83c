"""One team cannot stall another. The API runs in this process, so that its limits can be made small."""

import json
import select
import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

import httpx
import pytest
from sqlalchemy import event

from mkb.farm.queue.watcher import Watcher
from mkb.services.api import bodies, connections, uploads, waiting
from mkb.services.api.backend import Backend
from mkb.services.api.main import listen, serving
from tests.farm.rig import Farm
from tests.support import wait_until

BODY = {"task": "erf_gelu_encoder", "files": {"kernel.cpp": "int x;"}}
LARGE_KERNEL = BODY | {"files": {"kernel.cpp": "\x01" * 1_000_000}}  # As JSON it has 6 MB, more than a socket holds.


@pytest.fixture
def farm(tmp_path, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITING", 3)
    monkeypatch.setattr(bodies, "MAX_HELD_BYTES", 10 << 20)
    with Farm(tmp_path) as farm, ExitStack() as farm.stack:
        farm.backend = Backend(farm.settings.model_copy(update={"lease_seconds": 3600}))  # So that no chore runs.
        farm.server = farm.stack.enter_context(ExitStack())
        farm.server.enter_context(serving(farm.backend, listen("127.0.0.1", httpx.URL(farm.url).port)))
        farm.other = farm.http_as(farm.new_team("other"))
        yield farm


def connect(farm, sent=b""):
    connection = farm.stack.enter_context(socket.socket())
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(120)
    connection.connect(("127.0.0.1", httpx.URL(farm.url).port))
    with suppress(ConnectionError):
        connection.sendall(sent)
    return connection


def head(farm, line, *headers, signed=True):
    token = [f"Authorization: Bearer {farm.token}"] * signed
    return "\r\n".join([f"{line} HTTP/1.1", "Host: farm", *token, *headers, "", ""]).encode()


def status(connection):
    return int(connection.recv(12, socket.MSG_WAITALL)[9:])


def until_closed(connection):
    received = bytearray()
    with suppress(ConnectionError):
        while part := connection.recv(1 << 16):
            received += part
    return received


def code(response):
    return response.is_error and response.json()["error"]["code"]


def submit(http, body=BODY):
    return http.post("evaluations", json=body).raise_for_status().json()["id"]


def test_a_teams_slow_uploads_hold_up_only_its_own(farm, monkeypatch):
    ended, put = threading.Event(), uploads.UploadCheckers.in_turn

    def slow_for_lab(self, team, work):
        return put(self, team, lambda: (team.name != "lab" or ended.wait()) and work())

    monkeypatch.setattr(uploads.UploadCheckers, "in_turn", slow_for_lab)
    with ThreadPoolExecutor(uploads.MAX_UPLOADS + 1) as pool:
        try:
            sent = [pool.submit(farm.http.post, "race-files", content=b"x") for _ in range(uploads.MAX_UPLOADS + 1)]
            ours = as_completed(sent, timeout=120)
            assert code(next(ours).result()) == "busy"
            assert farm.other.post("race-files", content=b"y").status_code == 201
            assert sum(upload.done() for upload in sent) == 1
        finally:
            ended.set()
        assert {upload.result().status_code for upload in ours} == {201}


@pytest.mark.parametrize("path", ["/v1/tasks", "/v1/race-files", "/v1/evaluations", "/sign-in"])
@pytest.mark.parametrize("size", ["Content-Length: 8000000", "Transfer-Encoding: chunked"])
def test_a_large_body_is_not_read_without_a_token(farm, path, size):
    assert status(connect(farm, head(farm, f"POST {path}", size, signed=False))) == 401


def test_half_sent_uploads_are_not_in_memory(farm):
    part = bytes(1 << 20)
    tracemalloc.start()
    try:
        connection = connect(farm, head(farm, "POST /v1/tasks", f"Content-Length: {100 << 20}"))
        for _ in range(48):
            connection.sendall(part)
        assert tracemalloc.get_traced_memory()[0] < 12 << 20
    finally:
        tracemalloc.stop()


def test_half_sent_bodies_and_unread_replies_count_against_their_own_team(farm):
    job, theirs = submit(farm.http, LARGE_KERNEL), submit(farm.other, LARGE_KERNEL)
    half_sent = head(farm, "POST /v1/evaluations", "Content-Length: 8000000", "Expect: 100-continue")
    for request, answer in ((half_sent, 100), (head(farm, f"GET /v1/jobs/{job}/kernel"), 200)):

        def admitted(request=request, answer=answer):
            return status(connection := connect(farm, request)) == answer and connection

        stalled = wait_until(admitted)
        assert code(farm.http.get(f"jobs/{job}/kernel")) == "busy"
        assert code(farm.http.post("evaluations", json=LARGE_KERNEL)) == "busy"
        assert farm.other.get(f"jobs/{theirs}/kernel").json() == {"files": LARGE_KERNEL["files"]}
        stalled.close()
        wait_until(lambda: farm.http.get(f"jobs/{job}/kernel").is_success)


@pytest.mark.system
def test_stalled_connections_are_dropped_and_an_idle_stream_is_not(farm, monkeypatch):
    job = submit(farm.http, LARGE_KERNEL)
    monkeypatch.setattr(connections, "PERIOD_S", 0.3)

    def answered(line):  # On a busy machine, even a sound client can be too slow for so short a period.
        with suppress(ConnectionError, ValueError):
            return status(connection := connect(farm, head(farm, line))) == 200 and connection

    stream = wait_until(lambda: answered(f"GET /v1/jobs/{job}/events"))
    unread = wait_until(lambda: answered(f"GET /v1/jobs/{job}/kernel"))
    stalled = [
        b"",
        b"GET /healthz HTTP/1.1\r\nHost: fa",
        head(farm, "GET /healthz") + b"GET /hea",
        head(farm, "POST /v1/tasks", "Content-Length: 100") + b"half",
        head(farm, "POST /v1/evaluations", "Content-Length: 100", signed=False) + b"half",
    ]
    for connection in [connect(farm, sent) for sent in stalled]:
        until_closed(connection)
    dripping = connect(farm, b"GET /healthz HTTP/1.1\r\nHost: ")
    with suppress(ConnectionError):
        wait_until(lambda: not dripping.send(b"a"))
    wait_until(lambda: answered(f"GET /v1/jobs/{job}/kernel"))  # Until it is dropped, the unread reply is in the way.
    assert len(until_closed(unread)) < 6_000_000
    monkeypatch.setattr(connections, "PERIOD_S", 120)
    farm.http_as(farm.token).post(f"jobs/{job}/cancel")
    assert b'"state":"cancelled"' in until_closed(stream)


def test_endless_headers_and_pipelines_are_cut_off(farm):
    assert b"up to 64 KiB" in until_closed(connect(farm, b"GET / HTTP/1.1\r\nA: " + b"a" * 65_520))
    assert until_closed(connect(farm, head(farm, "GET /healthz") * 100)).count(b"200 OK") < 100
    few = head(farm, "GET /healthz") * 3 + head(farm, "GET /healthz", "Connection: close")
    assert until_closed(connect(farm, few)).count(b"200 OK") == 4


def test_stalled_connections_make_way_when_there_are_too_many(farm, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 10)
    monkeypatch.setattr(connections, "PERIOD_S", 600)
    stalled = [connect(farm) for _ in range(30)]
    assert status(connect(farm, head(farm, "GET /healthz"))) == 200
    wait_until(lambda: len(select.select(stalled, [], [], 0)[0]) > 20)


def test_streams_and_long_polls_are_limited_for_each_team(farm):
    job, theirs = submit(farm.http), submit(farm.other)
    streams = [connect(farm, head(farm, f"GET /v1/jobs/{job}/events")) for _ in range(waiting.MAX_WAITING)]
    assert set(map(status, streams)) == {200}
    assert code(farm.http.get(f"jobs/{job}/events")) == code(farm.http.get(f"jobs/{job}?wait=1")) == "busy"
    assert farm.http.get(f"jobs/{job}").is_success
    assert farm.other.get(f"jobs/{theirs}?wait=0.01").is_success
    streams[0].close()
    wait_until(lambda: farm.http.get(f"jobs/{job}?wait=0.01").is_success)


def test_an_idle_stream_makes_no_query_of_its_own(farm):
    job, statements = submit(farm.http), []
    stream = connect(farm, head(farm, f"GET /v1/jobs/{job}/events"))
    received = b""
    while b"submitted" not in received:
        received += stream.recv(4096)
    event.listen(farm.backend.database._reader, "after_cursor_execute", lambda *call: statements.append(call[2]))
    wait_until(lambda: sum("jobs.id IN" in statement for statement in statements) > 2)
    assert all(statement.startswith(("BEGIN", "SELECT jobs.id, jobs.revision \n")) for statement in statements)


def test_waiters_outlive_any_error_of_the_watcher(farm, monkeypatch):
    errors, look = [ZeroDivisionError(), SystemExit()], Watcher._look

    def failing(self):
        if errors and self._database is farm.backend.database:
            raise errors.pop()
        return look(self)

    monkeypatch.setattr(Watcher, "_look", failing)
    job = submit(farm.http)
    with farm.http.stream("GET", f"jobs/{job}/events") as stream:
        wait_until(lambda: not errors)
        farm.http.post(f"jobs/{job}/cancel")
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    assert [event["state"] for event in events] == ["queued", "cancelled"]


def test_a_waiting_request_is_cut_off_when_the_api_stops_so_that_its_client_repeats_it(farm):
    job = submit(farm.http)
    poll = connect(farm, head(farm, f"GET /v1/jobs/{job}?wait=30"))
    wait_until(lambda: farm.backend.waiters._watcher._waits)
    farm.server.close()
    assert b"500" not in until_closed(poll)[:12]
