"""What every store does, on a folder and on real S3 alike."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Barrier
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fieldcast.errors import CorruptObjectError, InputError, MissingObjectError
from fieldcast.store.base import day_prefix, reference
from fieldcast.store.opening import FORMAT_KEY, StoreFormat, open_store

shares_the_store = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return open_store(tmp_path / "store" if request.param == "folder" else request.getfixturevalue("bucket"))


@pytest.mark.parametrize("size", [0, 1, 9_000_000])
def test_bytes_come_back(store, size):
    ref = store.put("a/b", ".bin", b"x" * size)
    assert store.get(ref) == b"x" * size
    assert store.put("a/b", ".bin", b"x" * size) == ref


def test_an_object_is_never_replaced(store):
    assert store.create("a/b", b"first")
    assert not store.create("a/b", b"second")
    assert store.read("a/b") == b"first"


def test_one_of_racing_writers_wins(store):
    start = Barrier(3)

    def write(key, number):
        start.wait()
        return store.create(key, bytes([number]) * 2000)

    with ThreadPoolExecutor(3) as pool:
        # Few laps, since SeaweedFS makes each loser wait for its lock.
        for key in ("race/1", "race/2"):
            won = list(pool.map(write, [key] * 3, range(3)))
            assert won.count(True) == 1
            assert store.read(key) == bytes([won.index(True)]) * 2000


def test_the_first_record_stands(store):
    assert store.find("record.json", StoreFormat) is None
    store.record("record.json", StoreFormat(format_version=1))
    assert store.record("record.json", StoreFormat(format_version=2)).format_version == 1


def test_changed_bytes_are_noticed(store):
    ref = store.put("a/b", ".bin", b"right")
    store.delete(ref.key)
    store.create(ref.key, b"wrong")
    with pytest.raises(CorruptObjectError, match=ref.key):
        store.get(ref)


def test_deleting_twice_is_harmless(store):
    store.create("a/b", b"x")
    store.delete("a/b")
    store.delete("a/b")
    assert store.keys("a") == []
    assert store.last_key("a") is None


@pytest.mark.parametrize(
    "key", ["absent", "", "a", "a/", "a/b/c", "../a/b", "/a/b", "a//b", "a/./b", "a\0", "a\nb", "x" * 300, "x/" * 600]
)
def test_a_key_that_names_no_object_is_no_outage(store, key):
    store.create("a/b", b"x")
    # SeaweedFS answers for a folder with no bytes.
    with pytest.raises((MissingObjectError, CorruptObjectError)):
        store.get(reference(key, b"x"))


def test_listings_are_sorted_and_stay_in_their_folder(store):
    for key in ("r/b/2", "r/b/1", "r/a", "r/b-c", "r2/a"):
        store.create(key, b"x")
    assert store.keys("r") == store.keys("r/") == ["r/a", "r/b-c", "r/b/1", "r/b/2"]
    assert store.children("r") == ["r/a", "r/b-c", "r/b/"]
    assert store.children("") == [FORMAT_KEY, "r/", "r2/"]
    assert store.last_key("r") == "r/b/2"
    assert store.keys("absent") == store.children("absent") == []


def test_a_listing_goes_past_one_page(store):
    keys = [f"many/{number:04}" for number in range(1005)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store.create, keys, [b""] * len(keys)))
    assert store.keys("many") == store.children("many") == keys


@shares_the_store
@given(st.text("aZ9_ .-+%&=?#ř水", min_size=1, max_size=12))
def test_any_name_comes_back_as_given(store, name):
    folder = f"{uuid4().hex}/r{name}"
    store.create(f"{folder}/k{name}", b"x")
    assert store.keys(folder) == [f"{folder}/k{name}"]
    assert store.read(f"{folder}/k{name}") == b"x"


@shares_the_store
@given(st.dates(date(2023, 10, 1), date(2024, 4, 1)), st.integers(0, 90))
def test_a_span_of_days_is_listed_exactly(store, first, length):
    days = [date(2023, 11, 20) + timedelta(days) for days in range(0, 100, 11)]
    keys = {day: f"{day_prefix('r', 'runs', day)}/x" for day in days}
    for key in keys.values():
        store.create(key, b"")
    last = first + timedelta(length)
    assert store.keys_between("r", "runs", first, last) == [keys[day] for day in days if first <= day <= last]
    assert store.keys_between("r", "runs", None, last) == [keys[day] for day in days if day <= last]


def test_a_newer_format_is_refused_by_name(store):
    store.delete(FORMAT_KEY)
    store.record(FORMAT_KEY, StoreFormat(format_version=99))
    with pytest.raises(InputError, match="format 99"):
        open_store(store.location)
