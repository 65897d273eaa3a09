"""Fieldcast beside its peers. Each `bench_*` module has a `measure()` that yields rows."""
