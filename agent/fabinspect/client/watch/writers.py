"""Asking the operating system whether any program still has a file open for writing."""

import contextlib
import errno
import os
import signal
import stat
import sys
from pathlib import Path

if sys.platform == "linux":
    import fcntl

    # These refuse a lease whenever the server has granted none, with or without a writer.
    NETWORK_FILE_SYSTEMS = {"cifs", "smb3", "nfs", "nfs4"}

    def has_writer(path: Path) -> bool:
        """The kernel grants a read lease only on a file with no writer: see fcntl(2)."""
        try:
            with path.open("rb") as file:
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's SIGIO would kill us
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            if error.errno == errno.EBUSY:  # a program on a Windows share has locked others out
                return True
            return (error.errno == errno.EAGAIN and _is_local(path)) or _is_open_in_proc(path)
        return False

    def _is_local(path: Path) -> bool:
        device = path.stat().st_dev
        number = f"{os.major(device)}:{os.minor(device)}".encode()
        mounts = (line.split() for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
        types = {mount[mount.index(b"-") + 1].decode() for mount in mounts if mount[2] == number}
        return not types & NETWORK_FILE_SYSTEMS

    def _is_open_in_proc(path: Path) -> bool:
        """For where there is no lease to be had. It sees only programs of this user, unless that is root."""
        target = path.resolve()
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                for descriptor in (process / "fd").iterdir():
                    with contextlib.suppress(OSError):
                        if descriptor.readlink() == target and descriptor.lstat().st_mode & stat.S_IWUSR:
                            return True
        return False

elif sys.platform == "win32":
    import _winapi

    FILE_SHARE_READ = 1
    ERROR_SHARING_VIOLATION = 32

    def has_writer(path: Path) -> bool:
        """Windows refuses to open a file for readers alone while it has a writer, also on a share."""
        try:
            _winapi.CloseHandle(
                _winapi.CreateFile(
                    str(path), _winapi.GENERIC_READ, FILE_SHARE_READ, 0, _winapi.OPEN_EXISTING, 0, 0
                )
            )
        except OSError as error:
            return error.winerror == ERROR_SHARING_VIOLATION
        return False

else:

    def has_writer(path: Path) -> bool:
        return False
