import dataclasses
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlab import activations, configs
from actlab.configs.published import official_name, published_figure, published_rows
from actlab.errors import UserError
from actlab.inputs import DataOptions
from actlab.networks import build_network

CLEAN = 'preset = "nin_cifar10"\nactivations = ["tprelu"]\nlearning_rate = [0.5]\nseeds = [1, 2]\n'


def from_bytes(folder, data):
    (folder / "mine.toml").write_bytes(data)
    return configs.load(folder / "mine.toml")


@pytest.mark.parametrize("name", configs.presets())
def test_every_preset_loads_and_states_its_command_and_cost(name):
    config = configs.load(name)
    config.fill(DataOptions)
    assert [activations.plan(text).label for text in config.activations] == list(config.activations)
    assert config.out == f"runs/{name}"
    assert not config.augment
    header = (Path(configs.__file__).parent / "presets" / f"{name}.toml").read_text()
    runs = len(config.activations) * len(config.seeds)
    assert f"actlab train {name}\n# Cost: {runs} runs of {config.epochs} epochs" in header


def test_the_shrinked_preset_cuts_only_the_first_layer():
    data = {"kind": "image", "class_names": "ab", "input_shape": (32, 32, 3), "vocabulary_size": 0}
    network = build_network(configs.load("nin_cifar10_shrinked"), activations.plan("relu"), data)
    assert [site.shape[-1] for site in network.sites] == [50, 160, 96, *[192] * 5, 2]


def test_every_published_accuracy_is_a_run_of_its_preset():
    assert len(published_rows()) == 91
    for row in published_rows():
        config = configs.load(row["preset"])
        assert row["activation"] in config.activations
        found = published_figure(config, config.dataset, row["activation"], *config.learning_rate)
        assert found["differences"] == []
        assert 100 * found["accuracy"] == pytest.approx(float(row["percent"]))


def test_an_altered_recipe_lists_its_differences_and_other_data_has_no_figure():
    config = configs.load("nin_cifar10", epochs=3, drop_epochs=[])
    assert published_figure(config, "cifar10", "tprelu", 0.02) == {
        "accuracy": 0.916,
        "source": "thesis table 4.4",
        "differences": ["epochs 3 (published: 350)", "drop_epochs none (published: 200 250 300)"],
    }
    assert official_name("CIFAR-10", {"train": 50_000, "test": 10_000}, 10) == "cifar10"
    assert official_name("cifar10", {"train": 500, "test": 100}, 10) is None
    assert published_figure(config, None, "tprelu", 0.02) is None


def test_epochs_scale_the_schedule_unless_drops_are_given():
    scaled = configs.load("vgg16_stl10", epochs=40)
    assert (scaled.drop_epochs, scaled.warmup_scale) == ((10, 20, 30), 0.1)
    cut = configs.load("vgg16_stl10", epochs=110, drop_epochs=100)
    assert (cut.drop_epochs, cut.warmup_scale) == ((100,), 1)


@given(st.integers(1, 2000))
def test_scaled_drops_stay_ordered_and_within_the_run(epochs):
    first, second, third = configs.load("nin_cifar10", epochs=epochs).drop_epochs
    assert 1 <= first <= second <= third <= epochs


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        f"# Über\n\n{CLEAN}\n\n".encode(),
        CLEAN.replace("learning_rate", "Learning-Rate").replace("nin_c", "NIN-C").encode(),
        CLEAN.replace("[0.5]", '"0.5"').replace('["tprelu"]', "'tprelu'").encode(),
        CLEAN.replace("[1, 2]", '"1, 2"').replace("activations", "[Study]\nactivations").encode(),
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(tmp_path, saved):
    clean = from_bytes(tmp_path, CLEAN.encode())
    assert (clean.model, clean.learning_rate, clean.seeds) == ("nin", (0.5,), (1, 2))
    assert from_bytes(tmp_path, saved) == clean


@pytest.mark.parametrize(
    ("saved", "named"),
    [
        (b"epoch = 3", "unknown setting 'epoch': did you mean 'epochs'"),
        (b'model = "vgg61"', "unknown model 'vgg61': did you mean 'vgg16'"),
        (b'preset = "quikstart"', "did you mean 'quickstart'"),
        (b"epochs = 2.5", "epochs must be a whole number, not 2.5"),
        (b"# nothing", "holds no settings"),
        (b"epochs = true", "epochs must be a whole number"),
        (b"epochs = 3\nEpochs = 4", "epochs is set twice"),
        (b"learning_rate = nan", "learning_rate must be a number"),
        (b'learning_rate = "0,01"', "learning_rate must be a number"),
        (b"learning_rate = [0,1]", "learning_rate must be above 0"),
        (b"learning_rate = 0,01", "line 1.*a point in decimals"),
        (b"seeds = [1, 1]", "seeds lists 1 twice"),
        (b"seeds = []", "seeds needs at least one"),
        (b"train_fraction = 25", "at most 1, not 25"),
        (b"processes = 2", "give all three"),
        (b'dataset = "C:\\temp\\new"', "Windows path"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_get_one_line_with_the_file_and_the_cause(tmp_path, saved, named):
    with pytest.raises(UserError, match=rf"mine\.toml.*{named}") as caught:
        from_bytes(tmp_path, saved)
    assert "\n" not in str(caught.value)


def test_paths_in_a_file_are_relative_to_it(tmp_path):
    (tmp_path / "own.py").touch()
    config = from_bytes(tmp_path, b'plugin = "own.py"\ndataset = "cifar10"')
    assert (config.plugin, config.dataset) == ((str(tmp_path / "own.py"),), "cifar10")


def test_the_docs_name_every_setting():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text(encoding="utf-8")
    assert [f.name for f in dataclasses.fields(configs.Config) if f"`{f.name}`" not in page] == []


def test_a_stored_config_reads_back_equal():
    config = configs.load("nin_cifar10_shrinked")
    assert configs.Config(**dataclasses.asdict(config)) == config


def test_a_setting_that_the_paper_leaves_open_is_not_called_published():
    config = configs.load("text_cnn_imdb", pooling="max")
    found = published_figure(config, "imdb_reviews", "relu", 0.001)
    assert found["differences"] == ["pooling max (our reading: mean)"]
