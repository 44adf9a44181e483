"""The rows of the linear relaxation, and the searches for violated ones."""
