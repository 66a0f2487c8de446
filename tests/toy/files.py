from tests.toy.reading import Toy

OPTIONS = ()


def play(path, bundle, options):
    for line in path.read_text().split():
        yield Toy(value=float(line))


def save(readings, stem):
    file = stem.with_suffix(".txt")
    file.write_text("\n".join(str(reading.value) for reading in readings))
    return {"file": file.name}


def arm(visited):
    """A steered tool that reads its own position."""
    command = yield Toy()
    while True:
        visited.append(command["position"])
        command = yield Toy(value=command["position"])
