//! Reads at and past the edges of an array.
