import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlab import configs
from actlab.activations.linen import Sites
from actlab.training.augment import flip_and_crop
from actlab.training.feed import in_batches
from actlab.training.keys import epoch_order, key_at
from actlab.training.network import Network
from actlab.training.placement import Layout, to_host
from actlab.training.recipe import Recipe
from actlab.training.steps import Examples
from actlab.training.trainer import Data, Trainer


class Linear(nn.Module):
    """Logits are the activation of one dense layer, times `gain`."""

    activation: str = "identity"
    gain: float = 1.0

    @nn.compact
    def __call__(self, x, *, train):
        return self.gain * Sites(self.activation, train=train)(nn.Dense(2, name="dense")(x))


class Noise(nn.Module):
    """Logits are the noise of two ProbAct sites on zeros, side by side."""

    @nn.compact
    def __call__(self, x, *, train):
        activate = Sites("probact", train=train)
        zeros = 0 * nn.Dense(3)(x)
        return jnp.concatenate([activate(zeros), activate(zeros)], -1)


def examples(count):
    random = np.random.default_rng(0)
    return Examples(
        random.standard_normal((count, 3), "f4"), random.integers(2, size=count, dtype="i4")
    )


def trainer(model, count=10, lanes=1, test=None, stream=None, **recipe):
    recipe = Recipe(**{"examples": count, "epochs": 4, "batch_size": 4, **recipe})
    layout = Layout.choose(lanes, lanes)
    data = Data(examples(count), {"test": examples(test or count)}, recipe.batch, layout, stream)
    return Trainer(Network(model, (3,), np.float32), recipe, data)


def one_epoch(trainer, seeds, rates):
    state = trainer.init(seeds, rates)
    before = to_host(state)
    return before, to_host(trainer.train(state, trainer.epoch_rows(seeds, 1))[0])


def test_nin_schedule_drops_at_the_thesis_steps():
    schedule = configs.load("nin_cifar10").fill(Recipe, examples=50_000).schedule(0.02)
    rates = [float(schedule(step)) for step in (99_999, 100_000, 125_000)]
    assert rates == pytest.approx([0.02, 0.002, 0.0002])


def test_two_drops_on_one_step_both_apply():
    recipe = configs.load("nin_cifar10", epochs=3).fill(Recipe, examples=1000)
    assert recipe.drop_epochs == (2, 2, 3)
    assert [float(recipe.schedule(0.02)(step)) for step in (19, 20)] == pytest.approx([0.02, 2e-4])
    assert [recipe.learning_rate_in(epoch, 0.02) for epoch in (2, 3)] == [0.02, 2e-4]


@pytest.mark.parametrize(("epochs", "frozen"), [(350, 10), (70, 2), (15, 1), (1, 0)])
def test_warm_ups_scale_with_the_epochs(epochs, frozen):
    recipe = configs.load("nin_cifar10", epochs=epochs).fill(Recipe, examples=1)
    assert recipe.warmup_epochs(10) == frozen


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 2**31 - 1))
def test_an_epoch_counts_every_example_once(count, batch, seed):
    rows = in_batches(epoch_order(seed, 1, count), batch)
    assert sorted(rows.ravel()[:count]) == list(range(count))
    assert rows.size - count < batch


def test_orders_differ_between_seeds_and_epochs():
    assert len({tuple(epoch_order(seed, epoch, 50)) for seed in range(3) for epoch in (1, 2)}) == 6


@pytest.mark.parametrize("count", [10, 3])  # a short last batch; fewer examples than one batch
def test_an_epoch_of_sgd_equals_the_same_in_numpy(count):
    made = trainer(Linear(), count, optimizer="sgd", weight_decay=0.01)
    before, after = one_epoch(made, [7], [0.1])
    dense = before.variables["params"]["dense"]
    weights, bias = np.float64(dense["kernel"][0]), np.float64(dense["bias"][0])
    inputs, labels = examples(count)
    order, velocity, bias_velocity, total = epoch_order(7, 1, count), 0, 0, 0
    for start in range(0, count, 4):
        x, y = inputs[order[start : start + 4]], labels[order[start : start + 4]]
        p = np.exp(x @ weights + bias)
        p /= p.sum(1, keepdims=True)
        total -= np.log(p[np.arange(len(y)), y]).sum()
        error = (p - np.eye(2)[y]) / len(y)
        velocity = 0.9 * velocity + x.T @ error + 0.01 * weights
        bias_velocity = 0.9 * bias_velocity + error.sum(0)
        weights, bias = weights - 0.1 * velocity, bias - 0.1 * bias_velocity
    np.testing.assert_allclose(after.variables["params"]["dense"]["kernel"][0], weights, atol=1e-6)
    np.testing.assert_allclose(after.variables["params"]["dense"]["bias"][0], bias, atol=1e-6)
    assert after.loss_sum[0] == pytest.approx(total, rel=1e-5)


def test_weight_decay_shrinks_kernels_and_leaves_slopes():
    made = trainer(Linear("prelu", gain=0.0), 4, optimizer="sgd", weight_decay=0.5)
    before, after = (state.variables["params"] for state in one_epoch(made, [0], [0.1]))
    np.testing.assert_allclose(after["dense"]["kernel"], 0.95 * before["dense"]["kernel"], 1e-6)
    assert (after["act_site1"]["negative_slope"] == 0.25).all()


def test_10_000_test_examples_at_batch_512_each_come_back_once():
    made = trainer(Linear(), 512, test=10_000, batch_size=512)
    state = made.init([0], [0.1])
    logits = np.concatenate([chunk for chunk, _ in made.logits(state, "test")], 1)[0]
    kernel = to_host(state).variables["params"]["dense"]["kernel"][0]
    np.testing.assert_allclose(logits, examples(10_000).inputs @ kernel, atol=1e-5)


def test_noise_differs_between_seeds_steps_passes_batches_examples_and_layers():
    made = trainer(Noise(), 8, lanes=2)
    state = made.init([0, 1], [0.1, 0.1])
    draws = [next(made.logits(state, "test", number))[0] for number in (0, 1)]
    state, _ = made.train(state, made.epoch_rows([0, 1], 1)[:, :1])
    draws.append(next(made.logits(state, "test"))[0])
    assert len(np.unique(draws)) == 3 * 2 * 8 * 6


def test_training_noise_differs_between_steps():
    made = trainer(Noise(), 1)
    state, losses = made.init([0], [0.1]), [0.0]
    for _ in range(3):
        state, _ = made.train(state, made.epoch_rows([0], 1))
        losses.append(float(state.loss_sum[0]))
    assert len(set(np.diff(losses).round(4))) == 3


def test_a_seed_trains_the_same_alone_and_beside_others_even_if_one_diverges():
    _, alone = one_epoch(trainer(Linear("probact_bound")), [3], [0.1])
    together = trainer(Linear("probact_bound"), lanes=3)
    _, calm = one_epoch(together, [1, 2, 3], [0.1, 0.1, 0.1])
    _, wild = one_epoch(together, [1, 2, 3], [0.1, np.inf, 0.1])
    assert np.isfinite(wild.loss_sum).tolist() == [True, False, True]
    for own, first, second in zip(*map(jax.tree.leaves, (alone, calm, wild)), strict=True):
        np.testing.assert_allclose(first[2], own[0], rtol=1e-4, atol=1e-7)
        np.testing.assert_array_equal(first[::2], second[::2])


def test_streamed_data_and_any_chunking_give_the_same_bits():
    _, whole = one_epoch(trainer(Linear("rrelu"), lanes=2), [0, 1], [0.1, 0.1])
    streamed = trainer(Linear("rrelu"), lanes=2, stream=True)
    state, rows = streamed.init([0, 1], [0.1, 0.1]), streamed.epoch_rows([0, 1], 1)
    for chunk in (rows[:, :1], rows[:, 1:]):
        state, _ = streamed.train(state, chunk)
    jax.tree.map(np.testing.assert_array_equal, whole, to_host(state))


def test_the_gpu_determinism_option_is_one_that_xla_knows():
    options = Layout.choose(1, 1).compiler_options("gpu")
    assert options == {"xla_gpu_deterministic_ops": True}
    assert jax.jit(lambda x: x + 1, compiler_options=options)(1) == 2


def test_the_compiler_fuses_nothing_across_a_barrier():
    def two_loops(x):
        return 3 * jax.lax.optimization_barrier(x * x + 1)

    program = Layout.choose(1, 1).jit(two_loops, per_run=1).lower(np.ones((1, 1000), "f4"))
    assert program.compile().as_text().count(" fusion(") == 2


def test_augmentation_only_mirrors_and_shifts():
    image = np.arange(1, 65, dtype="f4").reshape(8, 8)
    allowed = {
        np.pad(side, 1)[row : row + 8, column : column + 8].tobytes()
        for side in (image, image[:, ::-1])
        for row, column in np.ndindex(3, 3)
    }
    batch = np.broadcast_to(image[..., None], (400, 8, 8, 1))
    assert {
        one.tobytes() for one in np.asarray(jax.jit(flip_and_crop)(key_at(0), batch))
    } == allowed
