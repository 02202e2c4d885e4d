"""relocate.py PREFIX LIBRARY...: makes copies of a conda environment's libraries forget it.

They would look for certificates, settings and plug-ins in the home folder of whoever built them.
"""

import re
import sys
from pathlib import Path

# The first that fits is used. Nothing is installed in the last, but only root could put it there.
_PLACES = {b"/ssl/cert": b"/etc/ssl/cert", b"/etc": b"/etc", b"": b"/opt/tensorand"}


def relocated(library: bytes, prefix: bytes) -> bytes:
    def rewrite(found: re.Match[bytes]) -> bytes:
        text = found[0]
        for old, new in _PLACES.items():
            text = text.replace(prefix + old, new)
        return text.ljust(len(found[0]), b"\0")

    # As conda itself does: a C string may get shorter, if everything after it stays in its place.
    return re.sub(re.escape(prefix) + rb"[^\0]*", rewrite, library)


if __name__ == "__main__":
    for path in map(Path, sys.argv[2:]):
        path.write_bytes(relocated(path.read_bytes(), bytes(Path(sys.argv[1]))))
