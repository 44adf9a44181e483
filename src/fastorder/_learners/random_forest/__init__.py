"""scikit-learn's random forest for each pair or label, grown by our own kernels."""
