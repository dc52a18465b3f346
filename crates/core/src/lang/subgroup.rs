//! Collectives over a few consecutive items of a group.
