"""The kernels of the ops, with a module for each algorithm. All accesses in them are proved."""
