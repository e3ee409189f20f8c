"""A function for each op that we write. tools/emitters.py generates all modules but `syntax`."""
