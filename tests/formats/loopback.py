"""A web server on loopback that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def serving(answer):
    """`answer(request)` gives a status, a body (JSON, bytes or chunks of bytes) and headers."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            parameters = dict(parse_qsl(url.query))
            asked = SimpleNamespace(path=url.path, headers=self.headers, **parameters)
            requests.append(asked)
            status, body, headers = answer(asked)
            body = json.dumps(body).encode() if isinstance(body, dict) else body
            if isinstance(body, bytes):
                body, headers = [body], {"Content-Length": len(body)} | headers
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in body:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()


def matrix(*series):
    """A `query_range` reply for pairs of labels and samples."""
    result = [
        {"metric": labels, "values": [[time, str(value)] for time, value in samples]}
        for labels, samples in series
    ]
    return {"status": "success", "data": {"resultType": "matrix", "result": result}}


def like_prometheus(value_at):
    """Answers range queries with `value_at(query, time)`, and refuses long ones as it does."""

    def answer(asked):
        start, end, step = float(asked.start), float(asked.end), float(asked.step)
        if (end - start) / step > 11_000:
            return 400, {"status": "error", "error": "exceeded maximum resolution"}, {}
        times = [start + i * step for i in range(int((end - start) / step + 1e-9) + 1)]
        return 200, matrix(({}, [(time, value_at(asked.query, time)) for time in times])), {}

    return answer
