"""Each tool has one owner: two agents would split its scans and move one arm two ways."""

import asyncio
import contextlib

from pydantic import ValidationError

from fabinspect.mqtt import Broker, Connection, Delivery, RefusedError
from fabinspect.protocol.replies import Status
from fabinspect.protocol.topics import Topic

ANSWER_WITHIN_S = 5


async def refuse_if_owned(broker: Broker, tool: str, agent: str) -> None:
    """Asks on a connection of its own, since taking up the tool's session would throw the owner off."""
    claims: asyncio.Queue[tuple[str, bool]] = asyncio.Queue()

    def receive(delivery: Delivery) -> None:
        delivery.acknowledge()
        with contextlib.suppress(ValidationError):
            status = Status.model_validate_json(delivery.payload)
            if status.online and status.agent != agent:
                claims.put_nowait((status.agent, delivery.retained))

    async with Connection(broker, receive) as probe:
        await probe.listen(Topic.STATUS.of(tool))
        await probe.unsubscribe(Topic.PING.of(tool))  # a round trip, behind the retained status
        if claims.empty():
            return
        # A retained claim can outlive its agent, as when the broker died too. A live one answers.
        probe.post(Topic.PING.of(tool), agent.encode(), qos=0)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ANSWER_WITHIN_S):
                retained = True
                while retained:
                    owner, retained = await claims.get()
            raise RefusedError(
                f"the agent {owner} already serves the tool {tool}: stop it, or give each tool to one agent"
            )
