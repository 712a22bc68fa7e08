"""Serves the current folder on the loopback, in ranges, and prints its port. Under /flaky, every
other request for a file fails."""

from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

# The file is there from the start, so that a test can tell what a refused run leaves behind.
LOG = Path("requests.log")
counts = Counter()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        with LOG.open("a") as log:
            print(path, file=log)
        counts[path] += 1
        file = Path(path.removeprefix("/flaky").lstrip("/"))
        if path.startswith("/flaky") and counts[path] % 2:
            self.send_error(503)
        elif not file.is_file():
            self.send_error(404)
        else:
            self.send_file(file.read_bytes())

    do_HEAD = do_GET

    def send_file(self, data):
        first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
        part = data[int(first) : int(last or len(data)) + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", len(part))
        if "Range" in self.headers:
            self.send_header(
                "Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(data)}"
            )
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    LOG.touch()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
