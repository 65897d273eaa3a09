"""The HTTP API and the map page. They read published products, and nothing else."""
