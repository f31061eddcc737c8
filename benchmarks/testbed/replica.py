"""One replica with one worker: `replica.py PORT sleep|burn`. A request's path is its seconds."""

import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

_LONGEST = 5.0  # seconds


def burn(seconds: float) -> None:
    until = time.process_time() + seconds
    while time.process_time() < until:
        sum(range(1000))


class Server(HTTPServer):
    request_queue_size = 4096  # the kernel holds this replica's queue


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        work = burn if sys.argv[2] == "burn" else time.sleep
        began = time.time()
        is_wanted = began < float(self.headers.get("Deadline", "inf"))
        work(min(float(self.path[1:]), _LONGEST) * is_wanted)
        self.send_response(204 if is_wanted else 503)
        self.send_header("Busy", str(time.time() - began))
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
