"""Single layers, forward and backward: each activation, five ways to write ReLU, convolutions."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from cases import Turn, print_header, print_row, ratio, take_turns

from actlab import activations
from actlab.models.convolution import convolve, convolve_xla
from actlab.training.keys import key_at

RELU_FORMS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "max(x, 0)": lambda x: jnp.maximum(x, 0),
    "x·(x > 0)": lambda x: x * (x > 0),
    "0.5·(x + abs(x))": lambda x: 0.5 * (x + jnp.abs(x)),
    "0.5·x·(sign(x) + 1)": lambda x: 0.5 * x * (jnp.sign(x) + 1),
    "x if x ≥ 0, else 0": lambda x: jnp.where(x >= 0, x, 0),
}

# Batch, height, width, channels, features, kernel size. Neither paper's networks have any of these.
CONVOLUTIONS = (
    (1, 32, 32, 64, 64, 3),
    (1, 4, 4, 512, 512, 3),
    (8, 224, 224, 3, 32, 3),
    (4, 96, 96, 48, 48, 3),
    (8, 56, 56, 3, 64, 7),
    (32, 28, 28, 1, 8, 3),
    (32, 28, 28, 8, 8, 3),
    (32, 28, 28, 16, 16, 3),
    (32, 30, 50, 24, 40, 5),
    (16, 13, 13, 384, 256, 3),
    (512, 7, 7, 32, 96, 3),
    (32, 3, 3, 768, 768, 3),
    (32, 24, 24, 100, 50, 1),
)


def _turns(apply: Callable[..., jax.Array], params: Any, x: jax.Array) -> tuple[Turn, Turn]:
    """Forward alone; and forward with the gradients of the input and the parameters."""

    def both(params: Any, x: jax.Array, key: jax.Array, upstream: jax.Array) -> Any:
        y, pull_back = jax.vjp(partial(apply, key=key), params, x)
        return y, pull_back(upstream)

    def timed(function: Callable[..., Any], *args: Any) -> Turn:
        compiled, calls = jax.jit(function), min(max(2**20 // x.size, 1), 16)

        def turn() -> float:
            start = time.perf_counter()
            for _ in range(calls):
                jax.block_until_ready(compiled(*args))
            return (time.perf_counter() - start) / calls

        turn()
        return turn

    key = key_at(0)
    forward = timed(lambda params, x, key: apply(params, x, key=key), params, x, key)
    return forward, timed(both, params, x, key, jax.jit(apply)(params, x, key=key) + 1)


def _table(title: str, makers: dict[str, Any], inputs: list[jax.Array], rounds: int) -> None:
    passes = ("forward", "with backward")
    shapes = ("×".join(map(str, x.shape)) for x in inputs)
    print_header(title, "", *(f"{shape}, {name}" for shape in shapes for name in passes))
    first = next(iter(makers))
    references = [turn for x in inputs for turn in makers[first](x)]
    for name, make in makers.items():
        cells = []
        for own, reference in zip((t for x in inputs for t in make(x)), references, strict=True):
            seconds = take_turns({"own": own, "reference": reference}, rounds)
            cells.append(
                f"{np.median(seconds['own']) * 1e3:.3g} ms"
                if name == first
                else f"{ratio(seconds['own'], seconds['reference']):.2f}×"
            )
        print_row(name, *cells)


def _random(shape: tuple[int, ...], precision: str) -> jax.Array:
    return jnp.asarray(np.random.default_rng(0).standard_normal(shape, "f4"), precision)


def time_activations(names: list[str], precision: str, rounds: int, tiny: bool) -> None:
    def make(name: str, x: jax.Array) -> tuple[Turn, Turn]:
        spec = activations.get(name)
        return _turns(partial(spec.apply, train=True), spec.init(key_at(0), x.shape[1:]), x)

    shapes = [(2, 4, 4, 8)] if tiny else [(16, 8, 8, 32), (100, 32, 32, 96)]
    makers = {name: partial(make, name) for name in dict.fromkeys(["relu", *names])}
    inputs = [_random(shape, precision) for shape in shapes]
    _table("Activations alone, relative to ReLU", makers, inputs, rounds)


def time_relu_forms(precision: str, rounds: int, tiny: bool) -> None:
    makers = {
        name: partial(_turns, lambda _, x, key, form=form: form(x), {})
        for name, form in RELU_FORMS.items()
    }
    inputs = [_random((2, 4, 4, 8) if tiny else (100, 32, 32, 512), precision)]
    _table("Five ways to write ReLU (thesis table 4.3)", makers, inputs, rounds)


def time_convolutions(precision: str, rounds: int, tiny: bool) -> None:
    title = "actlab's convolution: speed relative to XLA's"
    print_header(title, "input", "kernel", "forward", "with backward")
    for *shape, features, size in [(2, 4, 4, 3, 8, 3)] if tiny else CONVOLUTIONS:
        x = _random(tuple(shape), precision)
        kernel = _random((size, size, shape[-1], features), precision)
        ours, theirs = (
            _turns(lambda kernel, x, key, form=form: form(x, kernel), kernel, x)
            for form in (convolve, convolve_xla)
        )
        cells = []
        for own, xla in zip(ours, theirs, strict=True):
            seconds = take_turns({"own": own, "xla": xla}, rounds)
            cells.append(f"{ratio(seconds['xla'], seconds['own']):.2f}×")
        print_row("×".join(map(str, x.shape)), f"{size}×{size}×{features}", *cells)
