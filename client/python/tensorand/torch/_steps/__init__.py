"""Inside a step, a value belongs to its module and its place in the whole batch.

_state.py has what a step keeps, _site.py finds which module is drawing, _axes.py finds which
indices of the whole this process holds, and _pieces.py turns those into boxes of `native` draws.
"""

from tensorand.torch._steps._declarations import declare
from tensorand.torch._steps._keys import may_be_keyed, pieces_of
from tensorand.torch._steps._pieces import Piece
from tensorand.torch._steps._splits import followed_splits
from tensorand.torch._steps._state import current_part
from tensorand.torch._steps._step import followed_steps, step
from tensorand.torch._steps._trainer import use_steps

__all__ = [
    "Piece",
    "current_part",
    "declare",
    "followed_splits",
    "followed_steps",
    "may_be_keyed",
    "pieces_of",
    "step",
    "use_steps",
]
