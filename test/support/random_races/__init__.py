"""Random kernels whose blocks meet, with and without the right ordering.

`generate` draws a program of a few protocols, and may spoil some. `model` says whether it races,
from the definition alone. `trial` runs its kernel in check mode and compares.
"""
