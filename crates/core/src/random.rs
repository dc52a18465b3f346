//! Random numbers, for kernels and the host.
