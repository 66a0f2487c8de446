"""The `fabinspect` command with the toy kinds registered."""

from fabinspect.cli import main

if __name__ == "__main__":
    main()
