import asyncio
import json
import signal
import subprocess

from fabinspect.demo.broker import embedded_broker
from fabinspect.demo.tools import TOOLS
from fabinspect.mqtt import Broker, Connection
from tests.system.rig import FABINSPECT, ROOT


def test_every_tool_shows_a_pass_and_a_non_pass_and_ctrl_c_ends_it_cleanly():
    awaited = {(tool, passed) for tool in TOOLS for passed in (True, False)}
    command = [*FABINSPECT, "demo", "--json", "--seconds", "300"]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        for result in map(json.loads, demo.stdout):
            awaited.discard((result["tool"], result["verdict"] == "pass"))
            if not awaited:
                break
        demo.send_signal(signal.SIGINT)
        _, log = demo.communicate()
    assert (awaited, demo.returncode) == (set(), 0), log
    assert "Traceback" not in log


async def test_the_embedded_broker_sends_a_client_only_what_it_subscribed_to():
    async with embedded_broker() as url:
        first_inbox, second_inbox = asyncio.Queue(), asyncio.Queue()
        async with Connection(Broker(url=url), first_inbox.put_nowait) as first:
            await first.listen("theirs")
            for topic in ("theirs", "ours"):
                await first.publish(topic, b"kept", qos=1, retain=True)
            (await first_inbox.get()).acknowledge()
            async with Connection(Broker(url=url), second_inbox.put_nowait) as second:
                await second.listen("ours")
                delivery = await second_inbox.get()
                delivery.acknowledge()
                assert delivery.topic == "ours"
