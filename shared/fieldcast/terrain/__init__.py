"""The map's grid, and the shape of the ground at its cells and at stations."""
