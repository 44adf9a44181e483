"""The paper's comparison: running it, storing it and reporting on it."""
