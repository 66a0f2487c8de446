"""A result's measures in one line."""

from fabinspect.protocol.replies import Result


def summarise(result: Result) -> str:
    return ", ".join(f"{name} {round(measure.value, 2):g}" for name, measure in result.measures.items())
