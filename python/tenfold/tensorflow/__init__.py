"""Compiles TensorFlow functions with Tenfold."""

from tenfold.tensorflow._function import function
from tenfold.tensorflow._keras import accelerate
from tenfold.tensorflow._strategy import Strategy

__all__ = ["Strategy", "accelerate", "function"]
