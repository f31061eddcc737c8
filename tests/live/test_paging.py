"""Range queries against a real Prometheus."""

import numpy as np
import pytest
from formats.loopback import serving
from live.prometheus_server import PrometheusServer

from scaleenv.formats import prometheus as client
from scaleenv.formats.traces import read_trace
from scaleenv_agents.cli import main

START, STEP, POINTS = 1_704_067_200, 15, 25_000


def test_a_range_too_long_for_one_query_comes_back_whole(prometheus, tmp_path, monkeypatch):
    times = START + STEP * np.arange(POINTS)
    counts = np.random.default_rng(0).integers(1, 1000, POINTS)
    samples = list(zip(times.tolist(), counts.cumsum().tolist(), strict=True))
    prometheus.write(("paged_requests_total", {"app": "web"}, samples))

    out = tmp_path / "load.json"
    span = f"--start {START} --end {times[-1]} --step {STEP}s".split()
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["data", "query", prometheus.url, "paged_requests_total", *span, "--out", str(out)])
    trace = read_trace(out)
    assert (trace.start, trace.step, trace.gaps) == (START, STEP, ())
    assert np.array_equal(trace.rps, counts[1:] / STEP)

    monkeypatch.setattr(client, "PAGE_POINTS", POINTS)
    with pytest.raises(client.PrometheusError, match="exceeded maximum resolution"):
        client.Prometheus(prometheus.url).query_range(
            "paged_requests_total", START, times[-1], STEP
        )


def test_an_answer_without_the_remote_storage_is_refused(tmp_path):
    with serving(lambda _: (503, b"", {})) as storage:
        settings = f"remote_read: [{{url: '{storage.url}', read_recent: true}}]"
        with PrometheusServer(tmp_path, settings) as server:
            server.wait_until_ready()
            server.write(("rps", {}, [(START, 5.0)]))
            with pytest.raises(client.PrometheusError, match="the answer is partial"):
                client.Prometheus(server.url).query_range("rps", START, START + STEP, STEP)
