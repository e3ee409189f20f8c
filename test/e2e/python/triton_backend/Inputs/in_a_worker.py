"""Runs a script in a forked worker, which ends without Python's exit handlers."""

import multiprocessing
import runpy
import sys

worker = multiprocessing.get_context("fork").Process(target=runpy.run_path, args=sys.argv[1:])
worker.start()
worker.join()
