//! Sets of sites.

use crate::{Body, Op, SiteId, Stmt};

/// A set of [`SiteId`]s.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct SiteSet {
    /// A bit for each site. The last word is never 0, so that equal sets have equal words.
    words: Vec<u64>,
}

impl SiteSet {
    /// The sites of all the checks in `body`.
    pub fn checks_of(body: &Body) -> Self {
        let mut set = Self::default();
        body.walk(|stmt| {
            if let Stmt::Let(_, Op::Check { site, .. }) = stmt {
                set.insert(*site);
            }
        });
        set
    }

    /// Adds a site.
    pub fn insert(&mut self, site: SiteId) {
        let (word, bit) = word_and_bit(site);
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
        }
        self.words[word] |= bit;
    }

    /// Takes a site out.
    pub fn remove(&mut self, site: SiteId) {
        let (word, bit) = word_and_bit(site);
        if let Some(word) = self.words.get_mut(word) {
            *word &= !bit;
        }
        while self.words.pop_if(|word| *word == 0).is_some() {}
    }

    /// Whether `site` is in the set.
    pub fn contains(&self, site: SiteId) -> bool {
        let (word, bit) = word_and_bit(site);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    /// Whether `other` has all of these sites.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.words.len() <= other.words.len()
            && self
                .words
                .iter()
                .zip(&other.words)
                .all(|(a, b)| a & !b == 0)
    }

    /// How many sites there are.
    pub fn len(&self) -> usize {
        self.words
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The sites, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = SiteId> {
        (0..self.words.len() as u32 * 64)
            .map(SiteId)
            .filter(|site| self.contains(*site))
    }
}

impl Clone for SiteSet {
    fn clone(&self) -> Self {
        Self {
            words: self.words.clone(),
        }
    }

    /// Keeps the allocation.
    fn clone_from(&mut self, source: &Self) {
        self.words.clone_from(&source.words);
    }
}

impl FromIterator<SiteId> for SiteSet {
    fn from_iter<I: IntoIterator<Item = SiteId>>(sites: I) -> Self {
        let mut set = Self::default();
        sites.into_iter().for_each(|site| set.insert(site));
        set
    }
}

fn word_and_bit(site: SiteId) -> (usize, u64) {
    (site.0 as usize / 64, 1 << (site.0 % 64))
}
