"""Takes Apprise's json:// messages on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "s3cr3t-t0k3n"


class Listener(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"json{'s' * bool(tls)}://127.0.0.1:{self.server_port}/{TOKEN}"
        self.messages, self.status, self.answers = [], 200, threading.Event()
        self.answers.set()
        self.on_message = lambda: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.answers.set()
        self.shutdown()
        self.server_close()

    def titles(self):
        """Of the messages since the last call, less the cluster's name."""
        self.last = [one["message"] for one in self.messages]
        taken, self.messages = self.messages, []
        return [one["title"].partition(" (")[0] for one in taken]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.answers.wait()
        if self.server.status == 200:
            self.server.on_message()
            self.server.messages.append({**message, "path": self.path})
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_arguments):
        pass
