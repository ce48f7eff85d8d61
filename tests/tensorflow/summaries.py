"""Writes and counts TensorBoard's summaries."""

import tensorflow as tf


def write_summaries(x, step=None):
    tf.summary.scalar("mean", tf.reduce_mean(x), step)
    tf.summary.histogram("values", x, step)
    tf.summary.image("picture", tf.reshape(tf.sigmoid(x), [1, -1, 2, 1]), step)


def recorded_steps(folder):
    """The steps at which each of those was written."""
    steps = {"mean": [], "values": [], "picture": []}
    for path in sorted(folder.rglob("events.*")):
        for record in tf.data.TFRecordDataset(str(path)):
            event = tf.compat.v1.Event.FromString(record.numpy())
            for value in event.summary.value:
                steps.get(value.tag.rpartition("/")[2], []).append(event.step)
    return list(steps.values())
