"""Random kernels, each checked against a sequential NumPy model of the dialect.

    PYTHONPATH=test:test/programs python -m random_kernels --seeds 0:10000

A seed draws a `Program` (`generate`, from the statements of `values`, `collectives`, `accesses`
and `control`).
`oracle` says what must happen when it runs, `printer` spells it as MLIR, and `trial` holds the
tools to the oracle. `economy` measures barriers and shared memory; `shrink` cuts a failure down.
With `--traps` the programs come from `traps`, and aim at the prover alone.
"""
