"""A proxy on loopback in front of an S3 server, which spoils the requests that it is told to."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DROP = (0, "the connection is closed without an answer")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        """Pass the request on to the real server, and return its answer."""
        with contextlib.closing(http.client.HTTPConnection(self.server.target)) as connection:
            headers = {key: value for key, value in self.headers.items() if key != "Expect"}
            connection.request(self.command, self.path, self.body, headers)
            answer = connection.getresponse()
            return answer.status, answer.getheaders(), answer.read()

    def _answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.spoil(self)
        if fault == DROP:
            self.close_connection = True
            return
        if fault is None:
            status, headers, body = self.forward()
        else:
            status, code = fault
            body = f"<Error><Code>{code}</Code><Message>{code} it is</Message></Error>".encode()
            headers = [("Content-Length", len(body))]
        self.send_response_only(status)
        for key, value in headers:
            if key != "Connection":
                self.send_header(key, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _answer


class FlakyS3(ThreadingHTTPServer):
    """`spoil(request)` gives None to pass it on, DROP, or an HTTP status and an S3 error code."""

    def __init__(self, env):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = urlsplit(env["AWS_ENDPOINT_URL"]).netloc
        self.env = env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}"}
        self.spoil = lambda request: None
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, request, address):
        """Clients are killed in mid-request."""

    def close(self):
        self.shutdown()
        self.server_close()
