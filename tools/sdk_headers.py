"""sdk_headers.py FOLDER ABSEIL: finishes the C++ SDK's headers, which are in FOLDER/tensorand.

The SDK's types include Abseil's, and a program may have another Abseil, even in the same file. So
ours is installed in the namespace tensorand_absl, as tools/isolate.sh names it in the libraries,
and twice. tensorand/absl shares no path or macro with another. tensorand/lent/absl has the usual
ones, for a program that has no Abseil of its own.
"""

import re
import sys
from pathlib import Path

_FALLBACK = """
// absl::NAME is the program's own Abseil's if that has declared it, and otherwise this one's.
namespace tensorand_absl {}
namespace absl {
using namespace ::tensorand_absl;
}
"""

_UNLESS_LENT = """\
#ifdef TENSORAND_LENDS_ABSEIL
#include "absl/{name}"
#else
{text}
#endif
"""


def in_our_namespace(text: str) -> str:
    text = re.sub(r"\babsl\b(?!/)", "tensorand_absl", text)
    return re.sub(r"(?<=ABSL_INTERNAL_C_SYMBOL\()(\s*)(?=Absl)", r"\1tensorand_", text)


def with_our_paths(text: str) -> str:
    text = re.sub(r"\bABSL_", "TENSORAND_ABSL_", text)
    return re.sub(r'#include "(?:client/cpp/|(?=absl/|kernels/))', '#include "tensorand/', text)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def finish(sdk: Path, abseil: Path) -> None:
    for header in list(sdk.rglob("*.h")):
        _write(header, with_our_paths(in_our_namespace(header.read_text())))
    for header in (*abseil.rglob("*.h"), *abseil.rglob("*.inc")):
        name = header.relative_to(abseil)
        text = in_our_namespace(header.read_text())
        if name == Path("base/config.h"):
            guard_end = text.rindex("#endif")
            text = text[:guard_end] + _FALLBACK + text[guard_end:]
        _write(sdk / "lent/absl" / name, text)
        _write(sdk / "absl" / name, _UNLESS_LENT.format(name=name, text=with_our_paths(text)))


if __name__ == "__main__":
    finish(Path(sys.argv[1], "tensorand"), Path(sys.argv[2]))
