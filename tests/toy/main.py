"""The `fabinspect` command with the toy kinds, and the benchmark's, registered."""

import tests.benchmarks.linear  # noqa: F401
from fabinspect.cli import main

if __name__ == "__main__":
    main()
