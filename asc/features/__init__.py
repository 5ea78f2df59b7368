"""Front ends that turn waveforms into slices, and the cache that keeps them."""
