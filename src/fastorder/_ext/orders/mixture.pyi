from .frequencies import Frequencies

class Mixture:
    def __init__(self, frequencies: Frequencies) -> None: ...
