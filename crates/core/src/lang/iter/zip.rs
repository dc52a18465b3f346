//! `zip`.
//!
//! The standard one may or may not take one more item from its first iterator when the second has run
//! out, which a closure can tell. This one does so exactly when a length is not known beforehand.

use super::Sequence;

pub struct Zip<A, B>(pub(super) A, pub(super) B);

impl<A: Sequence, B: Sequence> Iterator for Zip<A, B> {
    type Item = (A::Item, B::Item);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if A::IS_COUNTED && B::IS_COUNTED && self.size_hint().0 == 0 {
            return None;
        }
        Some((self.0.next()?, self.1.next()?))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let ((a, most_a), (b, most_b)) = (self.0.size_hint(), self.1.size_hint());
        (a.min(b), most_a.into_iter().chain(most_b).min())
    }
}

impl<A: Sequence + ExactSizeIterator, B: Sequence + ExactSizeIterator> ExactSizeIterator
    for Zip<A, B>
{
}

impl<A, B> DoubleEndedIterator for Zip<A, B>
where
    A: Sequence + DoubleEndedIterator + ExactSizeIterator,
    B: Sequence + DoubleEndedIterator + ExactSizeIterator,
{
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        let len = self.len();
        if len == 0 {
            return None;
        }
        while self.0.len() > len {
            self.0.next_back();
        }
        while self.1.len() > len {
            self.1.next_back();
        }
        Some((self.0.next_back()?, self.1.next_back()?))
    }
}
