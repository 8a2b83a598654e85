import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import fecomn_r as fr
from fecomn_r.models import cache
from fecomn_r.r import pool

pytestmark = pytest.mark.r


@pytest.fixture
def fits(new_home, monkeypatch):
    """The names of the fitting calls that reach R."""
    seen, real = [], pool.call

    def counting(function, **arguments):
        if function in ("held_out", "fit_and_predict"):
            seen.append(function)
        return real(function, **arguments)

    monkeypatch.setattr(pool, "call", counting)
    return seen


def tuning(table, **options):
    options = {"algorithms": ["CART_bagged", "KNN"], "repeats": 2, "exhaustive": True} | options
    return fr.benchmark(table, **options).tuning


def test_a_repeated_benchmark_fits_nothing(plate, fits):
    first = tuning(plate)
    fits.clear()
    assert tuning(plate).equals(first)
    assert fits == []
    assert tuning(plate, cache=False).equals(first)
    assert fits != []


def test_whatever_decides_a_result_is_in_the_key(plate, fits, monkeypatch):
    tuning(plate)
    count = fits.count("held_out")
    nudged = plate.assign(overpotential_mV=plate["overpotential_mV"] + 1e-9)
    for table, options in [(nudged, {}), (plate, {"seed": 1}), (plate, {"descriptors": ["RC"]})]:
        fits.clear()
        tuning(table, **options)
        assert fits.count("held_out") == count
    for name, other in [("_code", lambda: "edited"), ("r_facts", lambda: {"versions": "newer"})]:
        monkeypatch.setattr(cache, name, other)
        fits.clear()
        tuning(plate)
        assert fits.count("held_out") == count


def test_damaged_entries_are_recomputed(plate, fits, new_home):
    first = tuning(plate)
    cut, flipped, swapped, other = sorted((new_home / "tasks").iterdir(), key=os.path.getsize)[-4:]
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[300] ^= 1
    flipped.write_bytes(content)
    swapped.write_bytes(other.read_bytes())
    fits.clear()
    assert tuning(plate).equals(first)
    assert fits == ["held_out"] * 3


def test_two_runs_at_once_share_it(plate, fits):
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(tuning, [plate, plate])
    assert first.equals(second)
    assert first.equals(tuning(plate, cache=False))


def test_a_cache_that_cannot_be_written_costs_only_time(plate, fits, new_home):
    (new_home / "tasks").write_text("not a folder")
    assert tuning(plate).equals(tuning(plate, cache=False))


def test_it_is_bounded_and_keeps_the_latest(plate, fits, new_home):
    tuning(plate)
    entries = sorted((new_home / "tasks").iterdir())
    for age, entry in enumerate(entries):
        os.utime(entry, (1e9 - age, 1e9 - age))
    cache.trim(max_bytes=3 * 4096)
    assert sorted((new_home / "tasks").iterdir()) == entries[:3]
