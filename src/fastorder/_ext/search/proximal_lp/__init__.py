"""Branch-and-cut on a first-order LP method, for heavy conflicts."""
