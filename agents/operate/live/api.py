"""The API server, in plain JSON. The `kubernetes` package brings the credentials and TLS."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from scaleenv import InputError

try:
    import prometheus_client  # noqa: F401, as it is in the same extra
    import urllib3

    from .credentials import log_in
except ImportError:
    raise InputError(
        "`scaleenv live` needs the clients of Kubernetes and Prometheus, which are an extra: "
        "in scaleenv's folder, run pip install '.[kubernetes]'"
    ) from None

Object = dict[str, Any]

_TIMEOUT, _WATCH_SECONDS, _PAGE = 10.0, 30, 500


class ApiError(OSError):
    """A request failed. `status` is HTTP's, or 0 if no answer came."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Api:
    """Never the kubeconfig's current context, which another terminal may have changed."""

    def __init__(self, context: str, kubeconfig: Path | None = None) -> None:
        if not context:
            raise InputError("--context: is empty; name one of the kubeconfig's")
        self.context, self.kubeconfig = context, kubeconfig
        self.login = log_in(context, kubeconfig, _TIMEOUT)
        self.host: str = self.login.settings.host

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Object:
        with self._answer(method, path, body, query, _TIMEOUT) as response:
            return json.loads(response.data)

    def list_all(self, path: str, **query: Any) -> tuple[list[Object], str]:
        """The objects, and the version from which to watch them."""
        items: list[Object] = []
        while True:
            page = self.request("GET", path, limit=_PAGE, **query)
            items += page.get("items") or ()
            if not page["metadata"].get("continue"):
                return items, page["metadata"]["resourceVersion"]
            query["continue"] = page["metadata"]["continue"]

    def watch(self, path: str, version: str, **query: Any) -> Iterator[tuple[str, Object]]:
        """Changes since `version`, for a short while, so that a dead connection soon shows."""
        query |= {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version}
        query["timeoutSeconds"] = _WATCH_SECONDS
        with self._answer("GET", path, None, query, _WATCH_SECONDS + _TIMEOUT) as response:
            for event in map(json.loads, response):
                if event["type"] == "ERROR":
                    raise self._refusal(event["object"], event["object"].get("code", 0))
                yield event["type"], event["object"]

    def check_may_watch(self, path: str) -> None:
        with self._answer("GET", path, None, {"watch": "true"}, _TIMEOUT):
            pass

    @contextmanager
    def _answer(
        self, method: str, path: str, body: Any, query: Object, timeout: float
    ) -> Iterator[Any]:
        url = f"{self.host.rstrip('/')}{path}?{urlencode(query)}"
        try:
            if time.time() > self.login.expires - _TIMEOUT:
                self._log_in_again()
            response = self._send(method, url, body, timeout)
            if response.status == HTTPStatus.UNAUTHORIZED:
                response.close()
                self._log_in_again()
                response = self._send(method, url, body, timeout)
            with response:
                if response.status >= 300:
                    raise self._refusal(_status(response.data), response.status)
                yield response
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(f"{self.host}: no answer: {error.__cause__ or error}") from None
        except (json.JSONDecodeError, UnicodeDecodeError):
            raise ApiError(f"{self.host}: the answer is not from Kubernetes' API") from None

    def _send(self, method: str, url: str, body: Any, timeout: float) -> Any:
        headers = {"Accept": "application/json", "User-Agent": "scaleenv"}
        headers["Content-Type"] = (
            "application/merge-patch+json" if method == "PATCH" else "application/json"
        )
        for one in self.login.settings.auth_settings().values():
            headers[one["key"]] = one["value"].strip()  # a token's file may end in a line break
        return self.login.pool.urlopen(
            method,
            url,
            body=None if body is None else json.dumps(body),
            headers=headers,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=False,
        )

    def _log_in_again(self) -> None:
        try:
            login = log_in(self.context, self.kubeconfig, _TIMEOUT)
        except InputError as error:
            raise ApiError(str(error), HTTPStatus.UNAUTHORIZED) from None
        if login.settings.host != self.host:  # or another cluster's token would be sent to this one
            raise ApiError(f"--context {self.context}: now names another server than {self.host}")
        self.login = login

    def _refusal(self, status: Object, code: int) -> ApiError:
        return ApiError(f"{self.host}: {status.get('message') or f'HTTP {code}'}", code)


def _status(body: bytes) -> Object:
    try:
        return dict(json.loads(body))
    except (TypeError, ValueError):
        return {}
