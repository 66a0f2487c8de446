"""The peer: a FastStream app that scores spectra with the agent's own model, and stores nothing."""

import asyncio
import sys

import msgpack
import numpy as np
from faststream import FastStream
from faststream.mqtt import MQTTBroker, QoS
from pydantic import BaseModel

import tests.benchmarks.linear  # noqa: F401 - it registers the kind
from fabinspect.inspectors.film.reading import Spectrum
from fabinspect.offline import Model
from fabinspect.protocol.topics import Topic

url, tool, model = sys.argv[1:]
broker = MQTTBroker(url, version="3.1.1", logger=None)
results = broker.publisher(Topic.RESULT.of(tool), qos=QoS.AT_LEAST_ONCE)
inspector = Model(model).inspector
ARRAYS = ("wavelength_nm", "psi_deg", "delta_deg")


class Measurement(BaseModel):
    id: str
    lot: str
    wafer: str
    angle_deg: float
    wavelength_nm: list[float]
    psi_deg: list[float]
    delta_deg: list[float]


def score(fields, arrays):
    outcome = inspector.score(Spectrum(angle_deg=fields["angle_deg"], **arrays))
    return {
        "id": fields["id"],
        "lot": fields["lot"],
        "verdict": outcome.verdict,
        "findings": outcome.findings,
    }


@broker.subscriber(Topic.MEASUREMENT.of(tool), qos=QoS.AT_LEAST_ONCE)
@results
async def from_json(measurement: Measurement):
    fields = vars(measurement)
    return score(fields, {name: np.array(fields[name]) for name in ARRAYS})


async def unpack(message):
    return msgpack.unpackb(message.body)


@broker.subscriber(Topic.MEASUREMENT_MSGPACK.of(tool), qos=QoS.AT_LEAST_ONCE, decoder=unpack)
@results
async def from_msgpack(fields: dict):
    return score(fields, {name: np.frombuffer(fields[name]["data"]) for name in ARRAYS})


app = FastStream(broker, logger=None)
app.after_startup(lambda: print("ready", flush=True))
asyncio.run(app.run())
