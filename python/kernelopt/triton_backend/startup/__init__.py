"""This folder is put on the PYTHONPATH of child processes, so it holds nothing but their start."""
