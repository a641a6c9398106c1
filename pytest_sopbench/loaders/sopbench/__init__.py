"""SOPBench (arXiv 2503.08669), run from the user's checkout. It has no licence, so none of it is here."""

from pytest_sopbench.loaders.sopbench.suite import load_sopbench

__all__ = ["load_sopbench"]
