"""The peers that are written in Triton, with a module for each family."""
