//! Which configuration a launch of a source kernel uses: a winner that is right for it, or the default.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use wavelaunch_launcher::source::{Work, x_first};
use wavelaunch_launcher::{Map, Tuning};
use wavelaunch_search::{Expression, Space, Value};
use wavelaunch_tune::signature::Type;
use wavelaunch_tune::winner::{Winner, distance, size_class};
use wavelaunch_tune::{FailureKind, Occasion, Params, Verdict, params_of};

use super::arguments::Operand;
use super::call::Call;
use super::ready::{Maker, Modules, Ready};
use super::subject::{SourceCandidate, SourceSubject};
use crate::Result;
use crate::launch::span::Extent;
use crate::launch::winners::Held;
use crate::tuner::automatic::at_first_launch;
use crate::tuner::trust::verdict;
use crate::tuner::{lock, search_error};

/// The default is sought among this many configurations that do not compile. A mistake in the text
/// would fail them all.
const MOST_MISCOMPILES: usize = 8;
/// Past this many, remembered launches are forgotten.
const MOST_REMEMBERED: usize = 1024;

/// What a [`Source`](super::Source) has worked out so far.
#[derive(Default)]
pub(super) struct Memo {
    pub modules: Modules,
    launches: Map<Key, Arc<Choices>>,
    /// By pins, where no restriction depends on the range.
    spaces: Mutex<HashMap<Params, Arc<Space>>>,
    /// What the search at a first launch found; `None` too while it runs.
    searched: Mutex<HashMap<Key, Option<Arc<Held>>>>,
    /// The digest of the files that it includes.
    headers: OnceCell<Option<String>>,
}

/// All that a launch's [`Choices`] depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    hardware: usize,
    work: Work,
    pins: Params,
    /// Each argument's, with the size of a value.
    types: SmallVec<[(Type, Option<usize>); 8]>,
    /// Their addresses, which the [`Choices`] keep from being used again.
    winners: SmallVec<[usize; 4]>,
}

/// What launches over one range choose from, by their arguments.
struct Choices {
    default: Arc<Chosen>,
    /// The nearest first.
    rivals: Vec<Rival>,
}

struct Rival {
    held: Arc<Held>,
    /// Compiled when first needed. `None` if no launch over this range can use it.
    ready: OnceCell<Option<Arc<Chosen>>>,
}

pub(super) struct Chosen {
    pub ready: Ready,
    /// The range at which it won a search.
    pub tuned_at: Option<Vec<usize>>,
}

impl Call {
    /// What a launch uses. With `may_search` that can mean tuning it now.
    pub(super) fn choose(
        &self,
        memo: &Memo,
        extent: Extent<'_>,
        may_search: bool,
    ) -> Result<Arc<Chosen>> {
        let work = self.work(extent)?;
        let maker = self.maker(work, &memo.modules)?;
        if work.counts_groups || work.counts.contains(&0) {
            return self.among(memo, &maker, &[]);
        }
        let winners = self.bound.device()?.winners().named(&self.spec.entry);
        let chosen = self.among(memo, &maker, &winners)?;
        if chosen.tuned_at.is_some() || !Tuning::searches() {
            return Ok(chosen);
        }
        let mut class = self.key(&maker, &[]);
        class.work.counts = x_first(&size_class(&work.range())[..self.rank]);
        let mut searched = lock(&memo.searched);
        let mut winner = searched.get(&class).cloned();
        if winner.is_none() && may_search {
            searched.insert(class.clone(), None);
            drop(searched);
            let subject = SourceSubject::new(self, work)?;
            let identity = (
                self.spec.fingerprint(),
                self.headers(memo),
                &self.spec.params,
                &class.pins,
                class.work,
            );
            let found = at_first_launch(&subject, &identity).map(Held::new);
            winner = Some(found.clone());
            searched = lock(&memo.searched);
            searched.insert(class, found);
        }
        drop(searched);
        self.among(memo, &maker, winner.flatten().as_slice())
    }

    fn headers<'m>(&self, memo: &'m Memo) -> &'m Option<String> {
        memo.headers.get_or_init(|| self.spec.headers_digest())
    }

    fn key(&self, maker: &Maker<'_>, winners: &[Arc<Held>]) -> Key {
        let size = |operand: &Operand| match operand {
            Operand::Array => None,
            Operand::Value(bytes) => Some(bytes.len()),
        };
        Key {
            hardware: Arc::as_ptr(maker.hardware).addr(),
            work: maker.work,
            pins: self.pins.clone(),
            types: (self
                .bound
                .types
                .iter()
                .copied()
                .zip(self.bound.operands.iter().map(size)))
            .collect(),
            winners: winners.iter().map(|w| Arc::as_ptr(w).addr()).collect(),
        }
    }

    /// The winner of the nearest size that is right for this launch, or else the default.
    fn among(&self, memo: &Memo, maker: &Maker<'_>, winners: &[Arc<Held>]) -> Result<Arc<Chosen>> {
        let choices = self.choices(memo, maker, winners)?;
        let default = &choices.default.ready;
        let right = choices.rivals.iter().find_map(|Rival { held, ready }| {
            let chosen = ready.get_or_init(|| self.prepare(memo, maker, &held.winner));
            chosen
                .as_ref()
                .filter(|it| self.allows(maker.work, held, default, &it.ready))
        });
        Ok(right.unwrap_or(&choices.default).clone())
    }

    /// Whether a winner is right for this launch. To know that, it may be verified now.
    fn allows(&self, work: Work, held: &Held, default: &Ready, winner: &Ready) -> bool {
        if winner.params == default.params {
            return true;
        }
        let (bound, sizes) = (&self.bound, self.sizes(work));
        let occasion = Occasion {
            sizes: &sizes[..],
            scalars: &bound.scalars[..],
        };
        let verify = || {
            let [default, winner] = [default, winner].map(|ready| SourceCandidate(ready, bound));
            let verdict = |device| {
                verdict(
                    &bound.arrays_on(device, self.leeway()),
                    &default,
                    &winner,
                    &held.winner.exceptions,
                )
            };
            bound.device().map_or(Verdict::Unknown, verdict)
        };
        bound.is_aligned() && held.verdicts.allow(occasion, verify)
    }

    fn choices(
        &self,
        memo: &Memo,
        maker: &Maker<'_>,
        winners: &[Arc<Held>],
    ) -> Result<Arc<Choices>> {
        let (launches, key) = (&memo.launches, self.key(maker, winners));
        if let Some(choices) = launches.read().get(&key) {
            return Ok(choices.clone());
        }
        let rival = |held: &Arc<Held>| Rival {
            held: held.clone(),
            ready: OnceCell::new(),
        };
        let mut rivals: Vec<Rival> = winners.iter().map(rival).collect();
        let away = |rival: &Rival| distance(&rival.held.winner.range, &maker.work.range());
        rivals.sort_by(|a, b| away(a).total_cmp(&away(b)));
        let default = Arc::new(Chosen {
            ready: self.default(memo, maker)?,
            tuned_at: None,
        });
        let choices = Arc::new(Choices { default, rivals });
        let mut launches = launches.write();
        if launches.len() >= MOST_REMEMBERED {
            launches.clear();
        }
        launches.insert(key, choices.clone());
        Ok(choices)
    }

    /// The first configuration that the device can run, or why the first of all cannot.
    fn default(&self, memo: &Memo, maker: &Maker<'_>) -> Result<Ready> {
        let (spec, spaces) = (&self.spec, &memo.spaces);
        let known = lock(spaces).get(&self.pins).cloned();
        let space = match known {
            Some(space) => space,
            None => Arc::new(
                spec.builder(&maker.work.range(), &self.pins)?
                    .build()
                    .map_err(search_error)?,
            ),
        };
        if !spec.require.iter().any(|text| text.contains("ProblemSize")) {
            lock(spaces).insert(self.pins.clone(), space.clone());
        }
        let (mut first, mut miscompiles) = (None, 0);
        for index in 0..space.size() {
            match maker.ready(&params_of(space.config(index))) {
                Ok(ready) => return Ok(ready),
                Err(refusal) => {
                    miscompiles += usize::from(refusal.kind == FailureKind::DidNotCompile);
                    first.get_or_insert(refusal.error);
                }
            }
            if miscompiles == MOST_MISCOMPILES {
                break;
            }
        }
        Err(first.expect("a space has a configuration"))
    }

    /// Compiles a winner, if it is of this kernel and meets every restriction over this range.
    fn prepare(&self, memo: &Memo, maker: &Maker<'_>, winner: &Winner) -> Option<Arc<Chosen>> {
        let spec = &self.spec;
        if winner.range.len() != self.rank
            || winner.params.len() != spec.params.len()
            || winner.fingerprint != self.spec.fingerprint()
            || (winner.headers.is_some() && winner.headers != *self.headers(memo))
        {
            return None;
        }
        let listed = |(name, values): &(String, Vec<Value>)| {
            let text = winner.params.get(name)?;
            let value = values.iter().find(|value| value.to_string() == *text)?;
            Some((name.clone(), value.clone()))
        };
        let params: Params = spec.params.iter().map(listed).collect::<Option<_>>()?;
        let names = maker.names(&params).ok()?;
        let holds =
            |text: &String| Expression::parse(text).and_then(|rule| rule.holds(&names)) == Ok(true);
        if !spec.require.iter().chain(&winner.require).all(holds)
            || !self.pins.iter().all(|pin| params.contains(pin))
        {
            return None;
        }
        let ready = maker.ready(&params).ok()?;
        let tuned_at = Some(winner.range.clone());
        Some(Arc::new(Chosen { ready, tuned_at }))
    }
}
