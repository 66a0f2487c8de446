from fabinspect.inspection import Reading
from fabinspect.protocol.arrays import Blob


class Toy(Reading):
    value: float = 0
    ballast: Blob = b""
    work_steps: int = 0
    mishap: str | None = None


READING = Toy
