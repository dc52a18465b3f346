//! Special functions, for kernels and the host.
