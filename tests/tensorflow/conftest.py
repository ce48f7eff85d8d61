import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The reference is TensorFlow's own kernels. oneDNN's differ from them in their edge cases.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["KERAS_BACKEND"] = "tensorflow"
# Writing the fingerprint crashes some builds.
os.environ["TF_FLAG_SAVED_MODEL_FINGERPRINTING"] = "false"

import tensorflow as tf  # noqa: E402

# Its rewrites take time, and change rounding.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name == "test_coverage.py")
