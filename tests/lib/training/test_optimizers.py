import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.lib.model.helpers import assert_close, normal
from tfx_lib.training.optimizers import Adam, Muon, orthogonalise


@pytest.mark.parametrize("shape", [(2, 6, 16), (2, 16, 6)])
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(shape):
    x = normal(*shape) * np.float32([[[1e-3]], [[1e3]]])
    u, _, v = np.linalg.svd(x, full_matrices=False)
    inner = u.mT @ orthogonalise(tf.constant(x)).numpy() @ v.mT
    assert_close(inner, np.broadcast_to(np.eye(6), inner.shape), 0.35)
    assert_close(inner * (1 - np.eye(6)), 0, 1e-3)
    assert not orthogonalise(tf.zeros(shape)).numpy().any()


def test_muon_moves_kernels_its_own_way_and_decays_only_matrices():
    shapes = {"kernel": (4, 9), "tokens": (5, 4), "bias": (9,)}
    weights = [keras.Variable(normal(*shape), name=name) for name, shape in shapes.items()]
    gradient, rate = tf.constant(normal(65, seed=1)), tf.constant(0.1)
    adam = Adam(weights, 0.98, 1.0).changes(gradient, rate)
    kernel, tokens, bias = Muon(weights, 0.98, 1.0, decay=0.5).changes(gradient, rate)
    direction = orthogonalise(tf.reshape(gradient[:36], (1, 4, 9)))[0]
    assert_close(kernel, -0.1 * 0.2 * 3 * direction - 0.05 * weights[0].numpy(), 1e-4)
    assert_close(tokens, adam[1] - 0.05 * weights[1].numpy())
    assert_close(bias, adam[2])
