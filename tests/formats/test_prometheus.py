"""The Prometheus client, against servers on loopback."""

import pickle
import time

import numpy as np
import pytest
from formats.loopback import like_prometheus, matrix, serving

from scaleenv.formats import prometheus
from scaleenv.formats.prometheus import TOKEN_VARIABLE, USER_VARIABLE, Prometheus, PrometheusError

TOKEN = "s3cret-t0ken"
EMPTY = (200, matrix(), {})


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN + "\n")
    monkeypatch.delenv(USER_VARIABLE, raising=False)


@pytest.mark.parametrize(("points", "pages"), [(1, 1), (10_000, 1), (10_001, 2), (25_000, 3)])
def test_pages_join_with_no_point_lost_or_repeated(points, pages):
    start = 1_704_067_200
    with serving(like_prometheus(lambda _, at: at - start)) as server:
        (series,) = Prometheus(server.url).query_range("up", start, start + 15 * points - 1, 15)
    assert np.array_equal(series.values, 15 * np.arange(points))
    assert len(server.requests) == pages


def test_a_series_may_be_absent_from_a_page(monkeypatch):
    monkeypatch.setattr(prometheus, "PAGE_POINTS", 1)

    def answer(asked):
        at = float(asked.start)
        return 200, matrix(({"pod": "ab"[int(at) % 2]}, [(at, at)])), {}

    with serving(answer) as server:
        found = Prometheus(server.url).query_range("up", 0, 3, 1)
    assert {s.name: list(s.values) for s in found} == {'{pod="a"}': [0, 2], '{pod="b"}': [1, 3]}


def test_an_instant_query_keeps_what_is_not_finite():
    result = [{"metric": {"pod": text}, "value": [5, text]} for text in ("2.5", "NaN", "+Inf")]
    reply = {"status": "success", "data": {"resultType": "vector", "result": result}}
    with serving(lambda _: (200, reply, {})) as server:
        found = Prometheus(server.url + "/prom/").query('up{a="b&c"}', at=5)
    np.testing.assert_array_equal([s.values[0] for s in found], [2.5, np.nan, np.inf])
    (asked,) = server.requests
    assert (asked.path, asked.query) == ("/prom/api/v1/query", 'up{a="b&c"}')


def test_thanos_is_told_to_leave_no_store_out():
    with serving(lambda _: EMPTY) as server:
        Prometheus(server.url).query("up")
        Prometheus(server.url).query_range("up", 0, 3, 1)
    assert [asked.partial_response for asked in server.requests] == ["false", "false"]


def test_the_token_is_sent_and_not_kept(monkeypatch):
    with serving(lambda _: EMPTY) as server:
        client = Prometheus(server.url)
        assert client.query("up") == []
        monkeypatch.setenv(USER_VARIABLE, "me")
        client.query("up")
    sent = [asked.headers["Authorization"] for asked in server.requests]
    assert sent == [f"Bearer {TOKEN}", "Basic bWU6czNjcmV0LXQwa2Vu"]
    assert TOKEN.encode() not in pickle.dumps(client)


def test_a_redirect_is_followed_within_the_server_only():
    with serving(lambda _: EMPTY) as other:

        def answer(asked):
            moves = {"/old/api/v1/query": "/new", "/away/api/v1/query": other.url}
            return (302, b"", {"Location": moves[asked.path]}) if asked.path in moves else EMPTY

        with serving(answer) as server:
            assert Prometheus(server.url + "/old").query("up") == []
            assert server.requests[1].headers["Authorization"] == f"Bearer {TOKEN}"
            with pytest.raises(PrometheusError, match=f"redirects to {other.url}"):
                Prometheus(server.url + "/away").query("up")
    assert other.requests == []


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, {"status": "error", "error": "1:4: parse error"}, "1:4: parse error"),
        (500, {"error": "x" * 290 + TOKEN}, r"x\*\*\*"),
        (200, {"status": "error", "error": f"bad header Bearer {TOKEN}"}, r"Bearer \*\*\*"),
        (401, TOKEN.encode(), f"HTTP 401.*check {TOKEN_VARIABLE}"),
        (200, b"<html>Sign in</html>", "not from Prometheus"),
        (502, b"", "HTTP 502"),
        (200, {"data": {"result": 3}}, "not the reply"),
        (200, matrix(({}, [(1, "many")])), "not a pair"),
        (200, matrix(({}, [(1, 5)])) | {"isPartial": True}, "the answer is partial"),
    ],
)
def test_a_bad_answer_names_the_server_and_the_cause(status, body, cause):
    with serving(lambda _: (status, body, {})) as server:  # noqa: SIM117
        with pytest.raises(PrometheusError, match=f"{server.url}: .*{cause}") as raised:
            Prometheus(server.url).query("up")
    assert TOKEN[:6] not in str(raised.value)


@pytest.mark.parametrize("pause", [0.02, 0.4])
def test_a_trickle_or_a_silence_times_out(pause):
    def slowly():
        for _ in range(100):
            time.sleep(pause)
            yield b" "

    with serving(lambda _: (200, slowly(), {})) as server:  # noqa: SIM117
        with pytest.raises(PrometheusError, match=r"no answer within 0\.1 s"):
            Prometheus(server.url, timeout=0.1).query("up")


@pytest.mark.parametrize(
    "url", ["localhost:9090", "file:///tmp/x", "http://", f"http://me:{TOKEN}@127.0.0.1"]
)
def test_a_bad_address_is_refused_before_any_request(url):
    with pytest.raises(PrometheusError) as raised:
        Prometheus(url)
    assert TOKEN not in str(raised.value)
