//! Which configuration a launch of a source kernel uses: a winner that is valid for it, or the default.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use wavelaunch_launcher::Tuning;
use wavelaunch_launcher::source::{Work, x_first};
use wavelaunch_search::{Expression, Space, Value};
use wavelaunch_tune::winner::{Winner, distance, size_class};
use wavelaunch_tune::{FailureKind, Params, Reach, Step, params_of};

use super::arguments::Operand;
use super::call::Call;
use super::ready::{Maker, Modules, Ready};
use super::subject::SourceSubject;
use super::text::BLOCK_SIZE;
use crate::Result;
use crate::launch::span::Extent;
use crate::tuner::automatic::at_first_launch;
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
    launches: Mutex<HashMap<Key, Arc<Choices>>>,
    /// By pins, where no restriction depends on the range.
    spaces: Mutex<HashMap<Params, Arc<Space>>>,
    /// What the search at a first launch found; `None` too while it runs.
    searched: Mutex<HashMap<Key, Option<Arc<Winner>>>>,
}

/// All that a launch's [`Choices`] depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    hardware: usize,
    work: Work,
    pins: Params,
    /// Of the values that are passed.
    sizes: Vec<Option<usize>>,
    /// Their addresses, which the [`Choices`] keep from being used again.
    winners: Vec<usize>,
}

/// What launches over one range choose from, by their arguments.
struct Choices {
    default: Arc<Chosen>,
    /// The nearest first.
    rivals: Vec<Rival>,
}

struct Rival {
    winner: Arc<Winner>,
    /// Compiled when first needed. `None` if no launch over this range can use it.
    ready: OnceCell<Option<(Arc<Chosen>, Reach)>>,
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
                &self.spec.params,
                &class.pins,
                class.work,
            );
            let found = at_first_launch(&subject, &identity).map(Arc::new);
            winner = Some(found.clone());
            searched = lock(&memo.searched);
            searched.insert(class, found);
        }
        drop(searched);
        self.among(memo, &maker, winner.flatten().as_slice())
    }

    fn key(&self, maker: &Maker<'_>, winners: &[Arc<Winner>]) -> Key {
        let size = |operand: &Operand| match operand {
            Operand::Array => None,
            Operand::Value(bytes) => Some(bytes.len()),
        };
        Key {
            hardware: Arc::as_ptr(maker.hardware).addr(),
            work: maker.work,
            pins: self.pins.clone(),
            sizes: self.bound.operands.iter().map(size).collect(),
            winners: winners.iter().map(|w| Arc::as_ptr(w).addr()).collect(),
        }
    }

    /// The winner of the nearest size that is valid for this launch, or else the default.
    fn among(
        &self,
        memo: &Memo,
        maker: &Maker<'_>,
        winners: &[Arc<Winner>],
    ) -> Result<Arc<Chosen>> {
        let choices = self.choices(memo, maker, winners)?;
        let mut range = maker.work.counts;
        range[..self.rank].reverse();
        let valid = choices.rivals.iter().find_map(|Rival { winner, ready }| {
            let ready = ready.get_or_init(|| self.prepare(maker, winner, &choices.default.ready));
            let ((chosen, reach), bound) = (ready.as_ref()?, &self.bound);
            let integers = bound.integers.iter().copied();
            (reach.admits(&range[..self.rank], bound.shapes(), integers)).then_some(chosen)
        });
        Ok(valid.unwrap_or(&choices.default).clone())
    }

    fn choices(
        &self,
        memo: &Memo,
        maker: &Maker<'_>,
        winners: &[Arc<Winner>],
    ) -> Result<Arc<Choices>> {
        let (launches, key) = (&memo.launches, self.key(maker, winners));
        if let Some(choices) = lock(launches).get(&key) {
            return Ok(choices.clone());
        }
        let rival = |winner: &Arc<Winner>| Rival {
            winner: winner.clone(),
            ready: OnceCell::new(),
        };
        let mut rivals: Vec<Rival> = winners.iter().map(rival).collect();
        let away = |rival: &Rival| distance(&rival.winner.range, &maker.work.range());
        rivals.sort_by(|a, b| away(a).total_cmp(&away(b)));
        let default = Arc::new(Chosen {
            ready: self.default(memo, maker)?,
            tuned_at: None,
        });
        let choices = Arc::new(Choices { default, rivals });
        let mut launches = lock(launches);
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
        maker: &Maker<'_>,
        winner: &Winner,
        default: &Ready,
    ) -> Option<(Arc<Chosen>, Reach)> {
        let spec = &self.spec;
        if winner.range.len() != self.rank
            || winner.params.len() != spec.params.len()
            || winner.fingerprint != self.spec.fingerprint()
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
        let strides = (0..self.rank)
            .rev()
            .map(|d| [ready.strides[d], default.strides[d]]);
        let others = self.other_steps(&ready, default);
        let reach = Reach::new(winner, &strides.collect::<Vec<_>>(), &others);
        let tuned_at = Some(winner.range.clone());
        Some((Arc::new(Chosen { ready, tuned_at }), reach))
    }

    /// A winner's whole-numbered parameters, but for those that its strides stand for.
    fn other_steps(&self, winner: &Ready, default: &Ready) -> Vec<Step> {
        let spec = &self.spec;
        let sizes = [&spec.group_size, &spec.per_item, &spec.per_group];
        let texts = sizes.into_iter().flatten().flatten();
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let in_strides: Vec<&str> = words.chain(BLOCK_SIZE).collect();
        let magnitude = |value: &Value| Some(value.to_string().parse::<i64>().ok()?.unsigned_abs());
        let step = |((name, own), (_, usual)): (&(String, Value), &(String, Value))| {
            let (own, usual) = (magnitude(own)?, magnitude(usual).unwrap_or(1));
            let mut strides = winner.strides[..self.rank].iter();
            let is_stride = in_strides.contains(&name.as_str())
                && strides.any(|stride| {
                    stride.side as u64 == own || (stride.all as u64).is_multiple_of(own)
                });
            (!is_stride).then_some(Step { own, usual })
        };
        let pairs = winner.params.iter().zip(&default.params);
        pairs.filter_map(step).collect()
    }
}
