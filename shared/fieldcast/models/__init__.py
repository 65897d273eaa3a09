"""Everything fitted for a region: training, versions and prediction."""
