"""What the benchmarks share: the data protocol, isolated measurements, options and tables."""
