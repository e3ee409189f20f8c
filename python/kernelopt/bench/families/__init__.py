"""A module for each family of ops. Each defines `get_cases(small)`, which yields `Case`s."""
