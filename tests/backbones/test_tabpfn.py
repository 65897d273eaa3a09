import pytest

from fieldcast.errors import InputError
from fieldcast.store.opening import open_store
from fieldcast.store.parquet import from_parquet
from fieldcast_services import hindcast, train
from tests.pipeline.tables import day, mae, network


@pytest.mark.parametrize(("settings", "rows"), [("", None), ("[model.tabpfn]\nshare = 0.5\nmost_rows = 150", 150)])
def test_the_model_is_a_tenth_of_the_rows_within_a_cap(tmp_path, random_weights, settings, rows):
    store = open_store(tmp_path / "store")
    card = train(network(days=16).write(tmp_path, settings), store=store, backbone="tabpfn")
    context = from_parquet(store.get(card.files["temperature"]["context.parquet"]))
    assert len(context) == (rows or round(card.scores["temperature"].rows / 10)) > 100


def test_missing_weights_get_a_remedy_and_no_download(tmp_path, weights_folder):
    with pytest.raises(InputError) as refusal:
        hindcast(network().write(tmp_path), day(12), backbone="tabpfn")
    command = f"hf download Prior-Labs/TabPFN-v2-reg tabpfn-v2-regressor.ckpt --local-dir {weights_folder}"
    assert str(refusal.value).endswith(command)
    assert not list(weights_folder.iterdir())


def test_too_many_queries_for_a_cpu_are_refused(tmp_path, random_weights, monkeypatch):
    monkeypatch.setenv("FIELDCAST_DEVICE", "cpu")
    monkeypatch.setattr("fieldcast.backbones.tabpfn.MOST_CPU_QUERIES", 100)
    with pytest.raises(InputError, match="limited to 100 at a time"):
        hindcast(network().write(tmp_path), day(12), backbone="tabpfn")


def test_the_real_weights_beat_the_weather_model(tmp_path):
    from tabpfn.model_loading import get_cache_dir

    if not (get_cache_dir() / "tabpfn-v2-regressor.ckpt").is_file():
        pytest.skip("TabPFN's weights are not on this machine; docs/backbones.md says how to fetch them")
    made = network()
    rows = made.scored(hindcast(made.write(tmp_path), day(12), backbone="tabpfn"))
    assert mae(rows) < 0.6 * mae(rows, "raw")
