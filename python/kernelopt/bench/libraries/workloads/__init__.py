"""A module for each library. Each has `WORKLOADS` by name, and may have `SMALL_WORKLOADS` for the
simulator. A workload imports its library only when it runs."""
