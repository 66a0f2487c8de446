"""Ways to make a run go wrong, and the journal's own account of it afterwards."""

import contextlib
import socket
import sqlite3
import threading

LOOPBACK = "127.0.0.1"
NO_DROPS = "allow_anonymous true\nmax_queued_messages 0"


def persistent(folder):
    return f"{NO_DROPS}\npersistence true\npersistence_location {folder}/"


def query(state_dir, sql):
    with contextlib.closing(sqlite3.connect(f"file:{state_dir}/journal.sqlite?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


class Proxy:
    """Relays to a broker on loopback, until told to cut every connection in mid-stream."""

    def __init__(self, port):
        self._port = port
        self._listener = socket.create_server((LOOPBACK, 0))
        self._ends = set()
        self.url = f"mqtt://{LOOPBACK}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for end in list(self._ends):
            _hang_up(end)

    def close(self):
        _hang_up(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[near], daemon=True).start()

    def _relay(self, near):
        with near, contextlib.suppress(OSError), socket.create_connection((LOOPBACK, self._port)) as far:
            self._ends.update([near, far])
            back = threading.Thread(target=_pump, args=[far, near], daemon=True)
            back.start()
            _pump(near, far)
            back.join()
            self._ends.difference_update([near, far])


def _pump(source, sink):
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**16):
            sink.sendall(data)
    _hang_up(sink)


def _hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
