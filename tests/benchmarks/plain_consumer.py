"""What aiomqtt's own examples lead to: a lasting session at QoS 1, which scores and then writes a line.

python -m tests.benchmarks.plain_consumer PORT MODEL FILE TOOL...
"""

import asyncio
import contextlib
import sys
from pathlib import Path

import aiomqtt

from fabinspect.inspection import drive, replay
from fabinspect.offline import Model
from fabinspect.protocol import codec
from fabinspect.protocol.topics import Topic


async def consume(port, model, out, tools):
    while True:
        with contextlib.suppress(aiomqtt.MqttError):
            async with aiomqtt.Client("127.0.0.1", port, identifier="plain", clean_session=False) as client:
                await client.subscribe([(Topic.MEASUREMENT_MSGPACK.of(tool), 1) for tool in tools])
                print("subscribed", flush=True)
                async for message in client.messages:
                    envelope, data, _ = codec.decode(message.payload, codec.Codec.MSGPACK)
                    outcome = drive(model.inspector, replay([model.kind.reading(**data)]))
                    print(envelope.id, outcome.verdict, file=out, flush=True)
        await asyncio.sleep(0.1)


if __name__ == "__main__":
    port, model, file, *tools = sys.argv[1:]
    with Path(file).open("a") as out:
        asyncio.run(consume(int(port), Model(model), out, tools))
