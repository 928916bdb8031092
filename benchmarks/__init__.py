"""Whole-process timings of the drivers beside their fastest peers: python -m benchmarks.run."""
