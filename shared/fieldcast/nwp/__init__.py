"""Weather model runs: reading, cropping, storing and sampling them."""
