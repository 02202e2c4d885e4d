"""Makes a program see a GPU that is not there.

Every tensor stays a CPU tensor. The storage of one that the program has put on the card carries a
mark, and a torch function mode passes the marks from operands to results and answers for `.device`.
The kernels of the random operators ask `card_of` whose numbers to draw.
"""

from tensorand.torch._stand_in._generator import card_generator
from tensorand.torch._stand_in._marks import card_of, loses_marks, running
from tensorand.torch._stand_in._pretend import has_real_gpu, pretend

__all__ = ["card_generator", "card_of", "has_real_gpu", "loses_marks", "pretend", "running"]
