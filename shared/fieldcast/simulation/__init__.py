"""A made-up region for the demo, the tests and the benchmarks. It never backs a claim of accuracy."""
