"""Exact kNN, K-Means and CLTree for big tables, as mrjob jobs."""

__version__ = "0.1.0"
