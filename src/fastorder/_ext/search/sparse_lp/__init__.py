"""Branch-and-cut on a sparse dual simplex method, for light conflicts."""
