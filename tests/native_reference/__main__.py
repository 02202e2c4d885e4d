"""`python -m tests.native_reference FILE` fills in the hashes of a file of vectors."""

import sys
from pathlib import Path

from tests.native_reference import with_hashes

path = Path(sys.argv[1])
path.write_text("".join(with_hashes(line) + "\n" for line in path.read_text().splitlines()))
