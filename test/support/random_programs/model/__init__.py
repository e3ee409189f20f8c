"""Runs a kernel's source as plain Python over NumPy, one block after another.

Nothing here imports kernelopt: a rule that the front end has wrong must not be wrong here too.
"""
