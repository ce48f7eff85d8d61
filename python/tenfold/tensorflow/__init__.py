"""Compiles TensorFlow functions with Tenfold."""

from tenfold.tensorflow._function import function
from tenfold.tensorflow._keras import accelerate

__all__ = ["accelerate", "function"]
