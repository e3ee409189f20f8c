"""What each op computes, in plain NumPy, with a module for each family."""
