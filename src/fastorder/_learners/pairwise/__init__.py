"""Any classifier, cloned for each pair or label."""
