"""Growing scikit-learn's classification trees."""
