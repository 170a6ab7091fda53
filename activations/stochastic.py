"""Activations that sample. The key comes first, as in `jax.random`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from .elementwise import elementwise
from .errors import ActivationError
from .rectifiers import prelu, relu

# Without this, XLA may run the generator again in each fusion that reads its draws.
_once = jax.lax.optimization_barrier


def require_key(key: Array | None, name: str) -> Array:
    """`key`, or an error in place of a silent default seed."""
    if key is None:
        raise ActivationError(f"{name} samples noise here and needs a random key, but got none")
    return key


@elementwise
def rrelu(
    key: Array | None, x: Array, *, train: bool = True, lower: float = 3.0, upper: float = 8.0
) -> Array:
    """Randomised ReLU: x/u below 0, with u ~ U(lower, upper) in training and its mean otherwise."""
    if not train:
        return prelu(x, 2 / (lower + upper))
    share = jax.random.uniform(require_key(key, "rrelu"), x.shape, jnp.float32).astype(x.dtype)
    return x * _once(jnp.where(x >= 0, 1, 1 / (lower + (upper - lower) * share)))


@elementwise
def probact(key: Array, x: Array, sigma: Array, *, mean: Callable[[Array], Array] = relu) -> Array:
    """ProbAct: mean(x) + sigma·ε, with ε ~ N(0, 1) drawn for every element (Shridhar et al.)."""
    # Always float32: a bfloat16 normal has few distinct values and no tails.
    noise = jax.random.normal(require_key(key, "probact"), x.shape, jnp.float32)
    return mean(x) + sigma * _once(noise).astype(x.dtype)


def bounded_sigma(k: Array, alpha: float = 2.0, beta: float = 5.0) -> Array:
    """Bounded ProbAct's standard deviation, alpha·sigmoid(beta·k)."""
    return alpha * jax.nn.sigmoid(beta * k)
