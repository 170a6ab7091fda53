import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax

from actlab.models import fourier
from actlab.models.convolution import convolve, convolve_patches


def reference(x, kernel):
    numbers = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=numbers)


def in_tiles(longest):
    def tiled(x, kernel):
        rows, columns = (
            fourier.tile_axis(x.shape[i + 1], kernel.shape[i], longest) for i in (0, 1)
        )
        return fourier.convolve(x, kernel, rows, columns)

    return tiled


def assert_matches_reference(function, shape, kernel_shape, dtype="float32", tolerance=1e-5):
    random = np.random.default_rng(0)
    x, kernel, upstream = (
        random.standard_normal(size, "f4")
        for size in (shape, kernel_shape, (*shape[:3], kernel_shape[3]))
    )

    def with_gradients(function, dtype):
        y, pull_back = jax.vjp(function, jnp.asarray(x, dtype), jnp.asarray(kernel, dtype))
        undifferentiated = function(jnp.asarray(x, dtype), jnp.asarray(kernel, dtype))
        return undifferentiated, y, *pull_back(jnp.asarray(upstream, dtype))

    ours, theirs = jax.jit(
        lambda: (with_gradients(function, dtype), with_gradients(reference, "float32"))
    )()
    for own, expected in zip(ours, theirs, strict=True):
        assert own.dtype == dtype
        assert np.linalg.norm(np.float32(own) - expected) <= tolerance * np.linalg.norm(expected)


@settings(max_examples=12)
@given(
    size=st.tuples(st.integers(1, 19), st.integers(1, 19)),
    taps=st.tuples(st.sampled_from([1, 3, 5]), st.sampled_from([1, 3, 5, 7])),
    longest=st.integers(2, 9),
)
def test_fourier_form_equals_xla_for_any_map_kernel_and_tile(size, taps, longest):
    assert_matches_reference(in_tiles(longest), (2, *size, 3), (*taps, 3, 4))


@pytest.mark.parametrize("taps", [(1, 1), (1, 3), (5, 5)])
def test_patch_form_equals_xla(taps):
    assert_matches_reference(convolve_patches, (2, 4, 7, 3), (*taps, 3, 4))


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [
        ((8, 16, 16, 32), (5, 5, 32, 32)),
        ((16, 2, 2, 64), (3, 3, 64, 64)),
        ((2, 16, 16, 8), (3, 3, 8, 8)),
        ((2, 5, 5, 3), (2, 4, 3, 2)),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.015)])
def test_whichever_form_is_chosen_equals_xla(shape, kernel, dtype, tolerance):
    assert_matches_reference(convolve, shape, kernel, dtype, tolerance)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU chooses")
@pytest.mark.parametrize(
    ("shape", "features", "forward", "training"),
    [
        ((32, 28, 28, 16), 16, True, True),
        ((256, 32, 32, 64), 64, True, False),
        ((256, 2, 2, 512), 512, False, False),
        ((64, 8, 8, 1), 16, False, False),
    ],
)
def test_xla_is_used_where_it_was_measured_to_win(shape, features, forward, training):
    arguments = [jax.ShapeDtypeStruct(s, "f4") for s in (shape, (3, 3, shape[-1], features))]
    gradient = jax.grad(lambda x, kernel: convolve(x, kernel).sum(), (0, 1))
    for function, expected in ((convolve, forward), (gradient, training)):
        assert (
            "stablehlo.convolution" in jax.jit(function).lower(*arguments).as_text()
        ) == expected


def test_fourier_form_keeps_examples_apart_and_nan_visible():
    x = np.ones((2, 8, 8, 1), "f4")
    x[0, 3, 3] = np.nan
    y = jax.jit(in_tiles(8))(x, np.ones((3, 3, 1, 1), "f4"))
    assert np.isnan(y[0, 3, 3, 0])
    np.testing.assert_allclose(y[1, :2, :2, 0], [[4, 6], [6, 9]], atol=1e-5)
