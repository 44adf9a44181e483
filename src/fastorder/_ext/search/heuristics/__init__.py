"""Good orders, quickly and without a proof."""
