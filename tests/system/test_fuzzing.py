"""Seeded bad messages of every kind: no crash, no hang, no pass."""

import itertools
import json
import random

import msgpack
import numpy as np
import psutil
import pytest

from fabinspect.bundle import Bundle, locate
from fabinspect.client.upload import data_of
from fabinspect.inspectors import kind_named
from fabinspect.protocol import codec
from fabinspect.protocol.codec import ENVELOPE_KEYS, Codec
from tests.system.havoc import NO_DROPS, query
from tests.system.rig import eventually

MODELS = ["oxide-on-si", "zno-nanograss", "bridge-scan", "die-to-die", "nil-risk"]
ROUNDS = 20  # more could leave a tool over its limit of unfinished measurements
MAX_MEMORY_MB = 1500
TOPICS = {Codec.JSON: "measurement", Codec.MSGPACK: "measurement/msgpack"}
JUNK = [
    *(
        None,
        True,
        "",
        "x" * 5000,
        "\0",
        "../..",
        -1,
        0,
        2**63,
        1e308,
        -1e-320,
        float("nan"),
        float("inf"),
        b"\xff",
    ),
    *(
        [],
        [[]],
        [None],
        ["1"],
        [True],
        [[1], [1, 2]],
        [1e308] * 3,
        [[2**63] * 2] * 2,
        [{}],
        {},
        {"x_mm": "a"},
    ),
    json.loads("[" * 60 + "]" * 60),
]
PACKED_JUNK = [
    {"dtype": dtype, "shape": shape, "data": bytes(16)}
    for dtype in ["<f8", "O", "<c16", "<U2", "<M8[s]", "f4,f4", "(2,)f4", "V0", "(", 7, None]
    for shape in [[2], [1, 2], [-1], [], [2**40, 0], [2**62] * 2, [1.5], "a", None]
]
ONLY_IN_MSGPACK = [msgpack.ExtType(5, b"x"), msgpack.Timestamp(2**62), {b"key": 1}, {1: 2}]


@pytest.fixture
def broker(start_broker):
    return start_broker(NO_DROPS)


def sound_parts(model):
    """The first readings of its kind's simulated tool, made small."""
    if model == "zno-nanograss":  # whose tool waits for commands
        return [{"positions_deg": np.array([[80.0, 90], [60, 70]]), "intensity": np.array([1.0, 2])}]
    bundle = Bundle(locate(model))
    playback = kind_named(bundle.manifest.kind).demo.simulate(bundle, np.random.default_rng(0), faulty=False)
    return [
        {key: value[:96, :96] if np.ndim(value) == 2 else value for key, value in data_of(reading).items()}
        for reading in itertools.islice(playback, 3)
    ]


def messages(name, parts, encoding, **changes):
    """One measurement, with changes to its last part."""
    fields = [{"id": name, "part": number, **data} for number, data in enumerate(parts)]
    return [codec.encode(one, encoding) for one in [*fields[:-1], fields[-1] | {"last": True} | changes]]


def bad_messages(mark, parts, encoding, rng):
    """Those named `spoilt` have lost data. The others may still be sound, and need only be survived."""
    keys = sorted(parts[-1])
    largest = max(keys, key=lambda key: len(codec.to_msgpack(parts[-1][key])))
    junk = rng.choice([PACKED_JUNK, JUNK, JUNK + ONLY_IN_MSGPACK * (encoding is Codec.MSGPACK)])

    yield from messages(f"spoilt field {mark}", parts, encoding, **{largest: rng.choice(junk)})
    *lead, whole = messages(f"spoilt end {mark}", parts, encoding)
    yield from [*lead, whole[: rng.randrange(len(whole))]]
    for among in (keys, sorted(ENVELOPE_KEYS)):  # the second also uses an id again
        yield from messages(f"odd {mark}", parts, encoding, **{rng.choice(among): rng.choice(junk)})
    yield from messages(f"odd envelope {mark}", parts, encoding, **{rng.choice(among): rng.choice(junk)})
    *lead, whole = messages(f"flipped {mark}", parts, encoding)
    flipped = bytearray(whole)
    for _ in range(rng.randint(1, 4)):
        flipped[rng.randrange(len(whole[: rng.choice([150, None])]))] = rng.randrange(256)
    yield from [*lead, flipped, rng.randbytes(rng.randrange(200))]


def test_the_agent_survives_and_passes_no_spoilt_message(new_agent, bystander):
    tools = {model: {"model": model, "stall_seconds": 1} for model in MODELS}
    agent = new_agent(tools, settings="[workers]\ncount = 1\nmemory_gb = 4\njob_seconds = 0.2").start()

    for model in MODELS:
        parts, rng = sound_parts(model), random.Random(model)
        for number, encoding in itertools.product(range(ROUNDS), Codec):
            for payload in bad_messages(f"{number} {encoding}", parts, encoding, rng):
                bystander.client.publish(f"fabinspect/v1/tools/{model}/{TOPICS[encoding]}", payload, qos=1)
        for payload in messages("sound", parts, Codec.MSGPACK):
            bystander.send(model, payload, TOPICS[Codec.MSGPACK])
    for model in MODELS:
        assert bystander.wait("result", model, id="sound")["verdict"] != "invalid"
    eventually(lambda: agent.metric("fabinspect_open_scans") == 0)

    verdicts = [v for (v,) in query(agent.state_dir, "SELECT verdict FROM results WHERE id LIKE 'spoilt %'")]
    assert len(verdicts) >= len(MODELS) * ROUNDS * 2
    assert "pass" not in verdicts
    assert "Traceback" not in agent.log
    assert psutil.Process(agent.process.pid).memory_info().rss < MAX_MEMORY_MB * 2**20
