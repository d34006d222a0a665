"""Microsoft's Aurora package, wrapped as the oracle of the tests and the peer of the benchmark."""
