"""A network camera, served from this computer."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def streaming(leaves):
    """It shows the leaves of `kind` in turn, until it is unplugged."""

    class Stream(BaseHTTPRequestHandler):
        kind, plugged, viewers, opens = "Oak", True, 0, threading.Event()

        def do_GET(self):
            Stream.opens.wait(30)
            self.send_response(200 if Stream.plugged else 404)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            Stream.viewers += 1
            with suppress(OSError):
                for number in range(3000):
                    if not Stream.plugged:
                        break
                    data = leaves[Stream.kind][number // 2 % 14].read_bytes()
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}"
                    self.wfile.write(head.encode() + b"\r\n\r\n" + data + b"\r\n")
                    time.sleep(0.04)
            Stream.viewers -= 1

        def log_message(self, *_):
            pass

    Stream.opens.set()
    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Stream.address = f"http://127.0.0.1:{server.server_port}/camera.mjpg"
        yield Stream
        Stream.plugged = False
        server.shutdown()
