"""The torch side of the neural backbones. Only training imports it."""
