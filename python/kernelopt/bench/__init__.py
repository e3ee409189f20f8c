"""Checks and times the shipped ops beside their peers: `python -m kernelopt.bench`."""
