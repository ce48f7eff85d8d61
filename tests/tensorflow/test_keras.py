import keras
import pytest
import tensorflow as tf
from keras import layers
from summaries import recorded_steps, write_summaries

from harness import assert_close, random
from tenfold.tensorflow import accelerate

WORDS = tf.constant([["b"], ["zebra"], ["a"]])
TEXTS = tf.constant([["A b, c!"], ["c c zebra a b"], [""]])
IDS = tf.constant([[1], [3], [0]])


def preprocessing(name, vocabulary):
    def embedded(layer):
        return [layer, layers.Embedding(8, 4), layers.GlobalAveragePooling1D()]

    text = layers.TextVectorization
    return {
        "category": lambda: (IDS, [layers.CategoryEncoding(4)]),
        "lookup": lambda: (WORDS, embedded(layers.StringLookup(vocabulary=vocabulary))),
        "text": lambda: (TEXTS, embedded(text(vocabulary=vocabulary, output_sequence_length=4))),
        "longest": lambda: (TEXTS, embedded(text(vocabulary=vocabulary))),
        "counts": lambda: (TEXTS, [text(vocabulary=vocabulary, output_mode="count")]),
        "hash words": lambda: (WORDS, embedded(layers.Hashing(8, salt=3))),
        "hash ids": lambda: (IDS, embedded(layers.Hashing(8))),
    }[name]()


@pytest.mark.parametrize(
    "name", ["category", "lookup", "text", "longest", "counts", "hash words", "hash ids"]
)
def test_preprocessing_models_predict(name, tmp_path):
    keras.utils.set_random_seed(0)
    (tmp_path / "vocabulary.txt").write_text("a\nb\nc\n")
    x, first = preprocessing(name, str(tmp_path / "vocabulary.txt"))
    model = keras.Sequential([keras.Input([1], dtype=x.dtype.name), *first, layers.Dense(2)])
    expected = model(x)
    accelerate(model)
    assert_close(model.predict(x, verbose=0), expected, ulps=4)
    assert "dot(" in model.predict_step.experimental_get_compiler_ir(x)()


def test_fit_and_evaluate_match():
    x, y = random((10, 3), tf.int32, 0, 8), random((10, 2))

    def train(prepare):
        keras.utils.set_random_seed(0)
        hidden = [layers.Flatten(), layers.Dropout(0.3), layers.BatchNormalization()]
        first = [keras.Input([3], dtype="int32"), layers.Embedding(8, 4)]
        model = prepare(keras.Sequential([*first, *hidden, layers.Dense(2)]))
        model.compile(keras.optimizers.SGD(momentum=0.9), "mse", metrics=["mae"])
        history = model.fit(x, y, batch_size=4, epochs=2, shuffle=False, verbose=0).history
        return history, model.evaluate(x, y, verbose=0), model.get_weights()

    assert_close(train(accelerate), train(lambda model: model), ulps=64)


def test_recompiling_and_saving(tmp_path):
    x, y = random((8, 3), tf.int32, 0, 8), random((8, 2))

    def train(prepare):
        keras.utils.set_random_seed(0)
        first = [keras.Input([3], dtype="int32"), layers.Embedding(8, 4), layers.LSTM(3)]
        model = prepare(keras.Sequential([*first, layers.Dense(2)]))
        for optimizer in ("adam", "sgd"):
            model.compile(optimizer, "mse", steps_per_execution=2)
            model.fit(x, y, batch_size=2, shuffle=False, verbose=0)
        model.save(tmp_path / "model.keras")
        return model.predict(x, 2, verbose=0), keras.saving.load_model(tmp_path / "model.keras")(x)

    assert_close(train(accelerate), train(lambda model: model), ulps=64)


class Watch(layers.Layer):
    def call(self, x):
        write_summaries(x)
        return x


def test_tensorboard_records_every_second_step(tmp_path):
    model = accelerate(keras.Sequential([keras.Input([3]), layers.Dense(2), Watch()]))
    model.compile("adam", "mse")
    for folder in (tmp_path / "first", tmp_path / "second"):
        board = keras.callbacks.TensorBoard(str(folder), update_freq=2)
        model.fit(random((20, 3)), random((20, 2)), batch_size=2, callbacks=[board], verbose=0)
        assert recorded_steps(folder) == [[2, 4, 6, 8, 10]] * 3
