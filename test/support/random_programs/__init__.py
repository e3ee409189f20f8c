"""Random `@kernelopt.jit` programs, each held to a NumPy model.

`generate` turns a seed into source text, arguments and launch options. `model` runs that text as
plain Python over NumPy, by Triton's rules, and shares no code with the front end. `trial` launches
it and compares, and `campaign` does so for many seeds in worker processes.
"""
