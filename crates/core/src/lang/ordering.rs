//! `Ordering`, and the comparisons that give one.
