"""Real processes on loopback: Mosquitto, the agent, and a plain MQTT client to watch them with."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import paho.mqtt.client as paho
from prometheus_client.parser import text_string_to_metric_families

from fabinspect.client import Broker, ToolClient

ROOT = Path(__file__).parents[2]
MOSQUITTO = shutil.which(
    "mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"])
)
FABINSPECT = [sys.executable, "-m", "tests.toy.main"]
PATIENCE_S = 120  # generous, since no test is about speed


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, timeout_s=PATIENCE_S):
    """What `check` returns, as soon as that is true."""
    deadline = time.monotonic() + timeout_s
    while not (value := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


def fabinspect(*arguments, **options):
    return subprocess.run(
        [*FABINSPECT, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, timeout=300, **options
    )


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / f"mosquitto-{self.port}.conf"
        # As root it would change to a user that cannot read the test's folder.
        user = "user root" if os.geteuid() == 0 else ""
        self.config.write_text(f"{user}\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.start()

    def start(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.config], stderr=subprocess.DEVNULL)
        eventually(lambda: listens(self.port))

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def client(self, tool, **options):
        return ToolClient(Broker(url=self.url), tool, **{"patience_s": PATIENCE_S, **options})


class Agent:
    """`tools` maps a name to its model, or to its table. `settings` and `broker` are further TOML."""

    def __init__(self, folder, url, tools, settings="", broker="", http=""):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.config, self.log_file, self.state_dir = folder / "agent.toml", folder / "log", folder / "state"
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", timeout=PATIENCE_S, trust_env=False, verify=False
        )
        self.process = None
        text = f'{settings}\n[broker]\nurl = "{url}"\n{broker}\n[http]\nport = {self.port}\n{http}\n'
        for name, tool in tools.items():
            table = tool if isinstance(tool, dict) else {"model": tool}
            text += f"[tools.{name}]\n" + "".join(
                f"{k} = {json.dumps(v, default=str)}\n" for k, v in table.items()
            )
        self.config.write_text(text)

    def start(self, *, wait=True, wrapper=(), **options):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*wrapper, *FABINSPECT, "run", self.config], cwd=ROOT, stderr=log, **options
            )
        if wait:
            eventually(lambda: self.process.poll() is not None or self.is_ready())
            assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def is_ready(self):
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    @property
    def log(self):
        return self.log_file.read_text()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class Bystander:
    """A plain paho client, which shares no code with ours and hears every reply."""

    REPLIES = ("result", "alarm", "command", "progress", "status", "open_alarms", "hold", "holds")

    def __init__(self, port):
        self.messages = []
        self.subscribed = False
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.reconnect_delay_set(0.05, 0.2)
        topics = [(f"fabinspect/v1/tools/+/{reply}", 1) for reply in self.REPLIES]
        self.client.on_connect = lambda client, *_: client.subscribe(topics)
        self.client.on_subscribe = lambda *_: setattr(self, "subscribed", True)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        eventually(lambda: self.subscribed)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def send(self, tool, message, topic="measurement", **options):
        payload = json.dumps(message) if isinstance(message, dict) else message
        sent = self.client.publish(f"fabinspect/v1/tools/{tool}/{topic}", payload, **{"qos": 1, **options})
        sent.wait_for_publish(PATIENCE_S)

    def heard(self, topic, tool="", **fields):
        ending = f"{tool}/{topic}"
        bodies = [json.loads(message.payload) for message in self.messages if message.topic.endswith(ending)]
        return [body for body in bodies if all(body.get(key) == value for key, value in fields.items())]

    def wait(self, topic, tool="", *, count=1, **fields):
        """The `count`th such message."""
        return eventually(lambda: self.heard(topic, tool, **fields)[count - 1 : count])[0]

    def ask(self, tool, message):
        before = len(self.heard("result", tool, id=message["id"]))
        self.send(tool, message)
        return self.wait("result", tool, count=before + 1, id=message["id"])
