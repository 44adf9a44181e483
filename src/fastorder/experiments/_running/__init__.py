"""Running an experiment: its protocol, its workers and its folder."""
