"""What all kernels share: pair indexing, bits, hashing, random numbers and clocks."""
