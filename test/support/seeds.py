"""The `--seeds` flag of the random campaigns."""

import argparse


def parse_seeds(text: str) -> range:
    begin, *rest = map(int, text.split(":", 2))
    seeds = range(begin, *(rest or [begin + 1]))
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text} holds no seed")
    return seeds
