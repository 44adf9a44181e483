"""A drop-in backend for preorder4mlc, the package of the method's authors."""
