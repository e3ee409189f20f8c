"""A module for each family of kernels. Each defines `get_cases(small)`, which yields `Case`s."""
