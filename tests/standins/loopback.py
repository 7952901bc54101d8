"""What the servers that tests start have in common."""

import ssl
import threading
from contextlib import contextmanager

from standins.conductor import make_certificate


@contextmanager
def serving(server):
    with server:
        # A shutdown waits for the next poll.
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def self_signed(folder):
    """A server's TLS context for 127.0.0.1, and the certificate that a client must trust."""
    make_certificate(folder, "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context, folder / "cert.pem"
