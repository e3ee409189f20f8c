"""Compiling, caching, launching and tuning the kernels that the front end lowers."""
