"""A copy of deploy/ that runs here. Only its paths, hosts and ports are changed."""

import contextlib
import os
import shutil
import signal
import ssl
import subprocess

import paho.mqtt.client as paho
import pytest

from tests.system.rig import MOSQUITTO, ROOT, Agent, eventually, free_port, listens

TOOLS = ("se-01", "se-02", "mes")


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


class Site:
    def __init__(self, folder):
        program("openssl")
        program("mosquitto_passwd")
        self.folder, self.secrets = folder, folder / "secrets"
        shutil.copytree(ROOT / "deploy", folder, ignore=shutil.ignore_patterns("secrets"))
        run(folder / "make-secrets.sh", "broker.example", *TOOLS)
        self.tools_port, self.agents_port = free_port(), free_port()
        self._endings = contextlib.ExitStack()
        self.edit(
            "mosquitto/mosquitto.conf",
            {
                "/etc/mosquitto/secrets": self.secrets,
                "acl_file /etc/mosquitto": f"acl_file {folder}/mosquitto",
                "/var/lib/mosquitto": folder,
                "listener 8883": f"listener {self.tools_port} 127.0.0.1",
                "listener 8884": f"listener {self.agents_port} 127.0.0.1",
                "\npersistence true": "\npersistence true" + ("\nuser root" if os.geteuid() == 0 else ""),
            },
        )
        self.edit("tool.toml", {"8883": self.tools_port})
        self.agent = Agent(folder / "scratch", "", {})
        self.agent.config, self.agent.state_dir = folder / "agent.toml", folder / "state"
        self.edit(
            "agent.toml",
            {
                "/var/lib/fabinspect": "state",
                "mosquitto:8884": f"localhost:{self.agents_port}",
                "0.0.0.0": "127.0.0.1",
                "8080": self.agent.port,
            },
        )
        self.agent.http.headers["Authorization"] = f"Bearer {self.secret('http-token')}"
        self._endings.callback(self.agent.kill)

    def close(self):
        self._endings.close()

    def edit(self, name, changes):
        text = (self.folder / name).read_text()
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, str(new))
        (self.folder / name).write_text(text)

    def secret(self, name):
        return (self.secrets / name).read_text().strip()

    def start(self, *command, port):
        process = subprocess.Popen(command)
        self._endings.callback(process.wait)
        self._endings.callback(process.send_signal, signal.SIGKILL)
        eventually(lambda: process.poll() is not None or listens(port))
        assert process.poll() is None
        return process

    def start_broker(self):
        config = self.folder / "mosquitto/mosquitto.conf"
        return self.start(MOSQUITTO or pytest.skip("needs Mosquitto"), "-c", config, port=self.agents_port)

    def log_in(self, name, client_id=""):
        """A plain client that asks to hear everything, and keeps what it is given in `heard`."""
        client, subscribed = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id), []
        client.heard = []
        client.tls_set_context(ssl.create_default_context(cafile=self.secrets / "ca.crt"))
        client.username_pw_set(name, self.secret(f"tools/{name}"))
        client.on_connect = lambda *_: client.subscribe("#", 1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _client, _data, message: client.heard.append(message)
        client.connect("127.0.0.1", self.tools_port)
        client.loop_start()
        self._endings.callback(client.loop_stop)
        self._endings.callback(client.disconnect)
        eventually(lambda: subscribed)
        return client
