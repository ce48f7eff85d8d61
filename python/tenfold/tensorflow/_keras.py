"""Has a Keras model take its steps on Tenfold."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

from tenfold.tensorflow import _private
from tenfold.tensorflow._function import function
from tenfold.tensorflow._private import Tensor

Model = TypeVar("Model")


def accelerate(model: Model, soft_placement: bool | None = None) -> Model:
    """Makes `fit`, `evaluate` and `predict` of a Keras model use Tenfold, and returns the model."""
    for phase in ("train", "test", "predict"):
        make = functools.partial(_make_function, model, phase, soft_placement)
        setattr(model, f"make_{phase}_function", make)
        setattr(model, f"{phase}_function", None)
    return model


def _make_function(
    model: Any, phase: str, soft_placement: bool | None, force: bool = False
) -> None:
    """Keras makes its eager loop, around a step that is compiled."""
    if getattr(model, f"{phase}_function") is not None and not force:
        return
    step = functools.partial(getattr(type(model), f"{phase}_step"), model)
    run_eagerly = model.run_eagerly
    setattr(model, f"{phase}_step", step if run_eagerly else _Step(step, soft_placement))
    model.run_eagerly = True
    try:
        getattr(type(model), f"make_{phase}_function")(model, force=True)
    finally:
        model.run_eagerly = run_eagerly


class _Step:
    """The TensorBoard callback sets the step and whether to record in Python, before each batch. A
    trace would keep the first ones, so they are passed to it as arguments."""

    def __init__(self, step: Callable[[Any], Any], soft_placement: bool | None) -> None:
        self._step = step
        self._soft_placement = soft_placement
        self._compiled = function(self._take, soft_placement)
        self._writer = None
        self._compiled_for_writer = self._compiled

    def __call__(self, data: Any) -> Any:
        writer, number, condition = _private.summary_state()
        if writer is None:
            return self._compiled(data)
        if writer is not self._writer:
            self._writer = writer
            self._compiled_for_writer = function(self._take_recording, self._soft_placement)
        records = condition() if callable(condition) else condition
        return self._compiled_for_writer(
            data,
            None if number is None else tf.cast(number, tf.int64),
            tf.convert_to_tensor(True if records is None else records),
        )

    def experimental_get_compiler_ir(self, data: Any) -> Callable[..., str]:
        return self._compiled.experimental_get_compiler_ir(data)

    def _take(self, data: Any) -> Any:
        return self._step(data)

    def _take_recording(self, data: Any, number: Tensor, records: Tensor) -> Any:
        outer_number = tf.summary.experimental.get_step()
        tf.summary.experimental.set_step(number)
        try:
            with tf.summary.record_if(records):
                return self._step(data)
        finally:
            tf.summary.experimental.set_step(outer_number)
