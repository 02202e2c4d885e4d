"""The frameworks that a program can be run on, by the names of their modules.

For each, `tensorand.NAME._use.entered(choice)` is the block in which it draws as was chosen.
"""

FRAMEWORKS = ("torch", "paddle")
