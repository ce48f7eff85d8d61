"""Compiles TensorFlow functions with Tenfold."""

from tenfold.tensorflow._function import function

__all__ = ["function"]
