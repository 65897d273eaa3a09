from tests.pipeline.conftest import store, valley  # noqa: F401
