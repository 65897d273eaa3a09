"""The backbones by name. Each is imported on first use, since some bring heavy libraries."""

BACKBONES = {
    "blend": "fieldcast.backbones.blend:Blend",
    "lightgbm": "fieldcast.backbones.lightgbm:LightGbm",
    "transformer": "fieldcast.backbones.tabular:Transformer",
    "bayesnf": "fieldcast.backbones.tabular:BayesNf",
    "tabpfn": "fieldcast.backbones.tabpfn:TabPfn",
    "lstm": "fieldcast.backbones.lstm:Lstm",
}
TRAINING_EXTRAS = {"transformer": "torch", "bayesnf": "torch", "tabpfn": "tabpfn", "lstm": "torch"}
