"""Prometheus' HTTP API: its replies, and a client for instant and range queries."""

import base64
import json
import math
import os
import time
from dataclasses import dataclass
from http.client import HTTPException, HTTPMessage
from pathlib import Path
from typing import IO, Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

import numpy as np

from scaleenv.errors import InputError
from scaleenv.formats.series_names import join_name

TOKEN_VARIABLE = "SCALEENV_PROMETHEUS_TOKEN"
TOKEN_FILE_VARIABLE = f"{TOKEN_VARIABLE}_FILE"
USER_VARIABLE = "SCALEENV_PROMETHEUS_USER"
PAGE_POINTS = 10_000  # the server refuses over 11,000
MAX_POINTS = 10_000_000
MAX_REPLY_BYTES = 256 * 2**20
_WHOLE_ANSWER = {"partial_response": "false"}  # or Thanos leaves out the stores that are down
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class PrometheusError(InputError):
    """The server cannot be reached, refuses the query, or answers with something else."""


@dataclass(frozen=True, eq=False)
class Series:
    labels: dict[str, str]
    times: np.ndarray  # seconds since 1970
    values: np.ndarray  # may hold NaN and infinities

    @property
    def name(self) -> str:
        """As Prometheus prints it: `http_requests_total{code="200", job="web"}`."""
        labels = dict(sorted(self.labels.items()))
        return join_name(labels.pop("__name__", ""), labels) or "value"


def parse_reply(reply: Any) -> list[Series]:
    """The series in a decoded reply. Raises ValueError with the cause, for the caller to place."""
    try:
        if reply.get("status") == "error":
            raise ValueError(f"Prometheus answered with an error: {str(reply.get('error'))[:300]}")
        data = reply.get("data", reply)
        if data.get("resultType") == "scalar":
            return [_series({"value": data["result"]})]
        return [_series(entry) for entry in data["result"] or []]
    except (AttributeError, KeyError, TypeError):
        raise ValueError("this is not the reply to a Prometheus query") from None


def is_partial(reply: Any) -> bool:
    """Whether VictoriaMetrics lacked a storage node, or Prometheus its remote storage."""
    if not isinstance(reply, dict):
        return False
    return reply.get("isPartial") is True or "remote_read: " in str(reply.get("warnings"))


def as_reply(found: list[Series]) -> dict[str, Any]:
    """What a range query for all of these at once would be answered with."""
    result = [
        {"metric": s.labels, "values": list(zip(s.times.tolist(), map(str, s.values), strict=True))}
        for s in found
    ]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}}


def _series(entry: dict[str, Any]) -> Series:
    labels = {str(label): str(value) for label, value in (entry.get("metric") or {}).items()}
    if "values" not in entry and "value" not in entry and {"histogram", "histograms"} & set(entry):
        raise ValueError("it holds native histograms; query histogram_count() of them")
    samples = entry["values"] if "values" in entry else [entry["value"]]
    try:
        times, values = np.array(samples, dtype=float).reshape(len(samples), 2).T
    except (ValueError, OverflowError):
        raise ValueError("a sample is not a pair of a time and a number") from None
    return Series(labels, times, values)


class Prometheus:
    """A server, such as `http://localhost:9090`. Each request has `timeout` seconds.

    SCALEENV_PROMETHEUS_TOKEN, or the file that SCALEENV_PROMETHEUS_TOKEN_FILE names, is read at
    each request and never kept. It is sent as a bearer token, or as the password of
    SCALEENV_PROMETHEUS_USER. Every failure is a `PrometheusError`.
    """

    def __init__(self, url: str, timeout: float = 30.0) -> None:
        if "@" in url or "?" in url:  # not echoed, since it may hold a secret
            raise PrometheusError(
                "a Prometheus address takes no user, password or parameters; "
                f"set {TOKEN_VARIABLE}, and {USER_VARIABLE} if the server wants a name"
            )
        if _origin(url) is None:
            raise PrometheusError(f"{url!r} is not an address such as http://localhost:9090")
        if not 0 < timeout < math.inf:
            raise PrometheusError(f"the timeout must be a positive time, not {timeout:g} s")
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self.timeout = timeout

    def query(self, promql: str, at: float | None = None) -> list[Series]:
        """Each series' value now, or `at` a time. None matches an unknown metric."""
        return self._ask("query", promql, {} if at is None else {"time": f"{at:.3f}"})

    def query_range(self, promql: str, start: float, end: float, step: float) -> list[Series]:
        """Values at `start`, `start + step` and so on up to `end`, asked for a page at a time."""
        first, last, stride = (round(seconds * 1000) for seconds in (start, end, step))
        if stride <= 0 or last < first:
            raise PrometheusError("a range needs a positive step, and an end after its start")
        if (last - first) // stride >= MAX_POINTS:
            raise PrometheusError(f"the range has over {MAX_POINTS:,} steps; take a longer step")
        pages: dict[str, list[Series]] = {}
        for opening in range(first, last + 1, PAGE_POINTS * stride):
            closing = min(last, opening + (PAGE_POINTS - 1) * stride)
            span = {"start": opening, "end": closing, "step": stride}
            in_seconds = {key: f"{millis / 1000:.3f}" for key, millis in span.items()}
            for series in self._ask("query_range", promql, in_seconds):
                pages.setdefault(series.name, []).append(series)
        return [_joined(parts) for parts in pages.values()]

    def _ask(self, endpoint: str, promql: str, parameters: dict[str, str]) -> list[Series]:
        asked = {"query": promql, "timeout": f"{self.timeout:.3f}"} | _WHOLE_ANSWER | parameters
        token = _token()
        try:
            reply = self._get(f"{self.url}/api/v1/{endpoint}?{urlencode(asked)}", token)
            if is_partial(reply):
                raise ValueError("the answer is partial: some of the server's storage is down")
            return parse_reply(reply)
        except (OSError, HTTPException, ValueError, RecursionError) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                cause = f"no answer within {self.timeout:g} s"
            text = getattr(cause, "strerror", None) or str(cause)
        raise PrometheusError(f"{self.url}: {_without_secrets(text, token)}")

    def _get(self, url: str, token: str) -> Any:
        deadline = time.monotonic() + self.timeout
        asking = request.Request(url, headers={"Accept": "application/json"})
        if credentials := _authorization(token):
            asking.add_unredirected_header("Authorization", credentials)
        proxies: dict[str, str] | None = {} if urlsplit(url).hostname in _LOOPBACK else None
        opener = request.build_opener(request.ProxyHandler(proxies), _SameServerOnly)
        try:
            response = opener.open(asking, timeout=self.timeout)
        except HTTPError as error:  # its body says why
            response = error
        with response:
            body = _read_until(response, deadline)
        if response.status in (401, 403):
            advice = "check" if credentials else "put a token in"
            source = TOKEN_FILE_VARIABLE if os.environ.get(TOKEN_FILE_VARIABLE) else TOKEN_VARIABLE
            raise ValueError(f"access is refused (HTTP {response.status}); {advice} {source}")
        try:
            is_fine = response.status == 200
            reply = json.loads(body if is_fine else _without_secrets(body.decode(), token))
        except ValueError:
            reply = None
        if not isinstance(reply, dict) or (response.status != 200 and "error" not in reply):
            raise ValueError(f"the answer (HTTP {response.status}) is not from Prometheus' API")
        return reply if response.status == 200 else reply | {"status": "error"}


class _SameServerOnly(request.HTTPRedirectHandler):
    """The token is for the server that the user named, and so is the query."""

    def redirect_request(
        self,
        req: request.Request,
        fp: IO[bytes],
        code: int,
        msg: str,
        headers: HTTPMessage,
        newurl: str,
    ) -> request.Request | None:
        target = _origin(newurl)
        if target != _origin(req.full_url):
            fp.close()
            place = "{}://{}:{}".format(*target) if target else "another server"
            raise ValueError(f"it redirects to {place}; give that address if it is the right one")
        following = super().redirect_request(req, fp, code, msg, headers, newurl)
        if following and (credentials := req.get_header("Authorization")):
            following.add_unredirected_header("Authorization", credentials)
        return following


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        return (parts.scheme, parts.hostname, parts.port or usual_port) if parts.hostname else None
    except (KeyError, ValueError):
        return None


def _token() -> str:
    file = os.environ.get(TOKEN_FILE_VARIABLE)
    try:
        token = Path(file).read_text("utf-8-sig") if file else os.environ.get(TOKEN_VARIABLE, "")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "is not text")
        raise PrometheusError(f"{TOKEN_FILE_VARIABLE}: {file}: {cause}") from None
    if not (token.strip().isascii() and token.strip().isprintable()):
        source = file or TOKEN_VARIABLE
        raise PrometheusError(f"{source} holds a line break or another character of no token")
    return token.strip()


def _authorization(token: str) -> str | None:
    user = os.environ.get(USER_VARIABLE)
    if token and user:
        return "Basic " + base64.b64encode(f"{user}:{token}".encode()).decode()
    return f"Bearer {token}" if token else None


def _without_secrets(text: str, token: str) -> str:
    """Some gateways quote the request's headers in their errors."""
    encoded = base64.b64encode(f"{os.environ.get(USER_VARIABLE)}:{token}".encode()).decode()
    return text.replace(encoded, "***").replace(token, "***") if token else text


def _read_until(response: Any, deadline: float) -> bytes:
    """A socket's timeout is for each read, so a trickle would outlast it."""
    body = bytearray()
    while chunk := response.read1(2**16):
        body += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > MAX_REPLY_BYTES:
            raise ValueError(f"the reply is over {MAX_REPLY_BYTES:,} bytes; sum() the series")
    return bytes(body)


def _joined(parts: list[Series]) -> Series:
    # Caching front ends widen a range to whole steps, so pages may overlap.
    times, firsts = np.unique(np.concatenate([part.times for part in parts]), return_index=True)
    return Series(parts[0].labels, times, np.concatenate([part.values for part in parts])[firsts])
