//! Which configuration a launch of a source kernel uses: a winner that is right for it, or the default.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, RwLock};

use once_cell::sync::OnceCell;
use smallvec::SmallVec;
use wavelaunch_launcher::source::{Work, x_first};
use wavelaunch_launcher::{Map, Tuning};
use wavelaunch_search::{Expression, Space, Value};
use wavelaunch_tune::winner::{Winner, distance, size_class};
use wavelaunch_tune::{FailureKind, Occasion, Params, Verdict, params_of};

use super::arguments::Operands;
use super::call::Call;
use super::ready::{Maker, Modules, Ready};
use super::subject::{SourceCandidate, SourceSubject};
use crate::launch::span::Extent;
use crate::launch::winners::Held;
use crate::tuner::automatic::at_first_launch;
use crate::tuner::trust::verdict;
use crate::tuner::{lock, search_error};
use crate::{Device, Result};

/// The default is sought among this many configurations that do not compile. A mistake in the text
/// would fail them all.
const MOST_MISCOMPILES: usize = 8;
/// Past this many, remembered launches are forgotten.
const MOST_REMEMBERED: usize = 1024;
/// Enough for the sizes that one kernel takes turns with in a loop, such as a multigrid's levels.
const MOST_RECENT: usize = 8;

/// What a [`Source`](super::Source) has worked out so far.
#[derive(Default)]
pub(super) struct Memo {
    pub modules: Modules,
    launches: Map<Key, Arc<Choices>>,
    /// The last few of those, each with the [edition](crate::launch::winners::Winners::edition) of
    /// its device's winners. A repeat finds its own here, without making or hashing a key.
    recent: RwLock<VecDeque<(u64, Arc<Choices>)>>,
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
    operands: Operands,
    /// Their addresses, which the [`Choices`] keep from being used again.
    winners: SmallVec<[usize; 4]>,
}

/// What launches over one range choose from, by their arguments.
struct Choices {
    key: Key,
    default: Chosen,
    /// The nearest first.
    rivals: Vec<Rival>,
}

struct Rival {
    held: Arc<Held>,
    /// Compiled when first needed. `None` if no launch over this range can use it.
    ready: OnceCell<Option<Contender>>,
}

struct Contender {
    chosen: Chosen,
    /// Whether it is the default configuration, which needs no verifying.
    is_default: bool,
}

pub(super) struct Chosen {
    pub ready: Ready,
    /// The range at which it won a search.
    pub tuned_at: Option<Vec<usize>>,
}

impl Call {
    /// Calls `then` with what a launch uses. With `may_search` that can mean tuning it now.
    #[inline]
    pub(super) fn choose<T>(
        &self,
        memo: &Memo,
        extent: Extent<'_>,
        may_search: bool,
        then: impl Fn(&Chosen) -> Result<T>,
    ) -> Result<T> {
        let (work, device) = (self.work(extent)?, self.bound.device()?);
        let choices = match self.repeat(memo, work, device) {
            Some(choices) => choices,
            None => self.given(memo, work, device)?,
        };
        let chosen = self.among(memo, &choices);
        if chosen.tuned_at.is_some() || !Tuning::searches() || !takes_winners(work) {
            return then(chosen);
        }
        then(self.among(memo, &*self.searched(memo, work, may_search)?))
    }

    /// The choices of a recent launch that this one repeats. A miss only costs time, so it does not
    /// wait for the lock.
    #[inline]
    fn repeat(&self, memo: &Memo, work: Work, device: &Device) -> Option<Arc<Choices>> {
        let edition = device.winners().edition();
        let is_same = |key: &Key| {
            key.work == work
                && key.hardware == Arc::as_ptr(device.hardware()).addr()
                && key.operands == self.bound.operands
                && key.pins == self.pins
        };
        let recent = memo.recent.try_read().ok()?;
        let found = (recent.iter()).find(|(own, choices)| *own == edition && is_same(&choices.key));
        found.map(|(_, choices)| choices.clone())
    }

    /// The choices with the winners that the device was given.
    fn given(&self, memo: &Memo, work: Work, device: &Device) -> Result<Arc<Choices>> {
        let maker = self.maker(work, &memo.modules)?;
        let (mut winners, edition) = device.winners().named(&self.spec.entry);
        if !takes_winners(work) {
            winners.clear();
        }
        let choices = self.choices(memo, &maker, &winners)?;
        if let Ok(mut recent) = memo.recent.try_write() {
            recent.truncate(MOST_RECENT - 1);
            recent.push_front((edition, choices.clone()));
        }
        Ok(choices)
    }

    /// The choices with the winner of the automatic search for this size class.
    fn searched(&self, memo: &Memo, work: Work, may_search: bool) -> Result<Arc<Choices>> {
        let maker = self.maker(work, &memo.modules)?;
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
        self.choices(memo, &maker, winner.flatten().as_slice())
    }

    fn headers<'m>(&self, memo: &'m Memo) -> &'m Option<String> {
        memo.headers.get_or_init(|| self.spec.headers_digest())
    }

    fn key(&self, maker: &Maker<'_>, winners: &[Arc<Held>]) -> Key {
        Key {
            hardware: Arc::as_ptr(maker.hardware).addr(),
            work: maker.work,
            pins: self.pins.clone(),
            operands: self.bound.operands.clone(),
            winners: winners.iter().map(|w| Arc::as_ptr(w).addr()).collect(),
        }
    }

    /// The winner of the nearest size that is right for this launch, or else the default.
    #[inline]
    fn among<'c>(&self, memo: &Memo, choices: &'c Choices) -> &'c Chosen {
        let (work, default) = (choices.key.work, &choices.default.ready);
        let right = choices.rivals.iter().find_map(|Rival { held, ready }| {
            let Contender { chosen, is_default } = ready
                .get_or_init(|| self.prepare(memo, work, &held.winner, default))
                .as_ref()?;
            (*is_default || self.allows(work, held, default, &chosen.ready)).then_some(chosen)
        });
        right.unwrap_or(&choices.default)
    }

    /// Whether a winner is right for this launch. To know that, it may be verified now.
    #[inline]
    fn allows(&self, work: Work, held: &Held, default: &Ready, winner: &Ready) -> bool {
        let (bound, mut sizes) = (&self.bound, SmallVec::new());
        self.write_sizes(work, &mut sizes);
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
        !bound.is_misaligned && held.verdicts.allow(occasion, verify)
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
        let default = Chosen {
            ready: self.default(memo, maker)?,
            tuned_at: None,
        };
        let choices = Arc::new(Choices {
            key: key.clone(),
            default,
            rivals,
        });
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
    fn prepare(
        &self,
        memo: &Memo,
        work: Work,
        winner: &Winner,
        default: &Ready,
    ) -> Option<Contender> {
        let (spec, maker) = (&self.spec, self.maker(work, &memo.modules).ok()?);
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
        Some(Contender {
            is_default: ready.params == default.params,
            chosen: Chosen { ready, tuned_at },
        })
    }
}

/// Whether a winner can apply: the range is of elements, and is not empty.
fn takes_winners(work: Work) -> bool {
    !work.counts_groups && !work.counts.contains(&0)
}
