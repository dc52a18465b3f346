//! Search spaces and search strategies. This crate knows no device and no file format.
//!
//! - An [`Expression`] is Python's syntax with Python's meanings, evaluated and never executed.
//! - A [`Space`] lists the valid configurations of some [`Parameter`]s, and numbers them.
//! - A [`Search`] hands out those numbers and is told what each measured. It keeps the budget and
//!   rules out repeats, so a [`Strategy`] only has to say where to look next.
//!
//! The same seed and the same calls give the same sequence on every platform. So strategies have their
//! own random numbers, and take `exp` and the like from `libm`: the platforms' differ in the last bits.
//!
//! ```
//! use wavelaunch_search::{MakeParameter, MakeSpace, Parameter, Search, Space, strategies};
//!
//! let parameters = [Parameter::new("x", [32, 64, 128])?, Parameter::new("tile", 1..=4)?];
//! let space = Space::builder(parameters).require("x * tile <= 256").build()?;
//! let mut search = Search::new(space, strategies::by_name("default")?).max_trials(6).seed(1);
//! while let Some(index) = search.ask() {
//!     let tile = search.space().config(index).get("tile").and_then(|value| value.as_float());
//!     match tile {
//!         Some(tile) => search.tell(index, &[1.0 / tile])?,
//!         None => search.tell_failure(index)?,
//!     }
//! }
//! assert_eq!(search.history().trials().len(), 6);
//! # Ok::<(), wavelaunch_search::Error>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod expression;
mod history;
pub mod limits;
mod rng;
mod search;
mod space;
pub mod strategies;
mod value;

pub use error::{Error, ExpressionError, Result};
pub use expression::{Expression, Names};
pub use history::{Goal, History, Trial, pareto_front};
pub use rng::Rng;
pub use search::{Search, Strategy};
pub use space::{Config, MakeParameter, MakeSpace, Parameter, Space, SpaceBuilder};
pub use value::Value;
