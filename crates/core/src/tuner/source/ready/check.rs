//! Compiles a configuration, and refuses arguments that no configuration takes.
//!
//! A C++ compiler checks the types itself, and an OpenCL driver tells them. Of a `typedef` it tells
//! only the name, so its compiler is then asked.

use std::sync::Arc;

use wavelaunch_backend::{Language, Module};
use wavelaunch_launcher::source::SourcePlanner;
use wavelaunch_tune::signature::{self, MISMATCH, Misfit, Passing, Type};
use wavelaunch_tune::{FailureKind, Params};

use super::{MOST_KEPT, Maker};
use crate::tuner::source::text::Text;
use crate::tuner::subject::Refusal;
use crate::{Error, Result};

/// The position of a misfit that is no one argument's, as when there are too few.
const ALL: usize = usize::MAX;

/// What came of a compile.
struct Attempt {
    module: Result<Arc<dyn Module>, Refusal>,
    misfits: Vec<Misfit>,
}

impl Maker<'_> {
    /// Compiles `text`. `write` gives that of another configuration.
    pub(super) fn checked(
        &self,
        planner: &SourcePlanner<'_>,
        text: &Text,
        shared: u32,
        write: impl Fn(&Params) -> Result<Text>,
    ) -> Result<Arc<dyn Module>, Refusal> {
        let Attempt {
            module,
            mut misfits,
        } = self.attempt(planner, text, shared);
        if misfits.is_empty() {
            return module;
        }
        for other in self.samples().iter().flat_map(write) {
            if other == *text {
                continue;
            }
            let other = self.attempt(planner, &other, shared);
            // One that fails for another reason tells nothing.
            if other.module.is_ok() || !other.misfits.is_empty() {
                misfits.retain(|own| other.misfits.iter().any(|m| m.position == own.position));
            }
            if misfits.is_empty() {
                // A parameter picks the type. Whether this one suits the data is for verification.
                return module.or_else(|_| self.module(planner, text, shared));
            }
        }
        Err(Refusal {
            kind: FailureKind::DidNotCompile,
            error: Error::invalid(format!("{MISMATCH}: {}", misfits[0].message)),
        })
    }

    fn attempt(&self, planner: &SourcePlanner<'_>, text: &Text, shared: u32) -> Attempt {
        let types = &self.bound.types()[..];
        let is_cpp = matches!(self.spec.language, Language::Cuda | Language::Hip);
        let checking = (is_cpp && !self.types_fit)
            .then(|| text.and(&signature::assertions(&text.entry, types, Passing::Copied)));
        let module = self.module(planner, checking.as_ref().unwrap_or(text), shared);
        let misfits = match module.as_ref().map(|module| module.parameter_types()) {
            // OpenCL has no `__local` argument of 0 bytes.
            Ok(spelt) if shared == 0 && self.spec.shared.is_some() && spelt.len() > types.len() => {
                return self.attempt(planner, text, 1);
            }
            Ok(spelt) => {
                let mut misfits = told(spelt, types, shared);
                misfits.extend(self.behind_typedefs(planner, text, shared, spelt));
                misfits
            }
            Err(refusal) => logged(&refusal.error.to_string(), types),
        };
        // The check itself may not compile, as when the source has a `float4` of its own.
        let blames_the_check = |refusal: &Refusal| refusal.error.to_string().contains("wl_is<");
        let module = match module {
            Err(refusal) if misfits.is_empty() && blames_the_check(&refusal) => {
                self.module(planner, text, shared)
            }
            module => module,
        };
        Attempt { module, misfits }
    }

    /// The misfits among an OpenCL kernel's parameters whose types are `spelt` by another name.
    fn behind_typedefs(
        &self,
        planner: &SourcePlanner<'_>,
        text: &Text,
        shared: u32,
        spelt: &[String],
    ) -> Vec<Misfit> {
        let types = self.bound.types();
        let source = signature::typedef_assertions(spelt, &types);
        if source.is_empty() {
            return Vec::new();
        }
        // Once one configuration has passed, no misfit is that of all. So the pass is kept under
        // the assertions alone, and a search pays for one more compile, not for one in each trial.
        let (checking, entry) = (text.and(&source), String::new());
        let key = (Arc::as_ptr(self.hardware).addr(), Text { source, entry }, 0);
        let passed = self.modules.get_or_make(key, MOST_KEPT, Arc::default);
        match passed.get_or_try_init(|| self.module(planner, &checking, shared)) {
            Ok(_) => Vec::new(),
            Err(refusal) => {
                signature::asserted(&refusal.error.to_string(), &types, Passing::Copied)
            }
        }
    }

    fn samples(&self) -> Vec<Params> {
        if !self.spec.samples.is_empty() {
            return self.spec.samples.clone();
        }
        let builder = self.spec.builder(&self.work.range(), &[]).ok();
        let space = builder.and_then(|builder| builder.build().ok());
        space.map_or_else(Vec::new, |space| signature::samples(&space))
    }
}

/// The misfits among the types that a driver tells. Dynamic `shared` memory is one more parameter.
fn told(spellings: &[String], types: &[Type], shared: u32) -> Vec<Misfit> {
    let (taken, given) = (spellings.len(), types.len());
    if taken > 0 && taken != given + usize::from(shared > 0) {
        let and = match shared {
            0 => "",
            _ => ", and its dynamic shared memory is one more",
        };
        let message = format!("it takes {taken} arguments, but {given} were bound{and}");
        return vec![Misfit {
            position: ALL,
            message,
        }];
    }
    let misfit = |(position, (spelt, given)): (usize, (&String, &Type))| {
        Misfit::of(
            position,
            *given,
            Type::parse(spelt)?,
            spelt,
            Passing::Copied,
        )
    };
    spellings
        .iter()
        .zip(types)
        .enumerate()
        .filter_map(misfit)
        .collect()
}

/// The misfits in a compiler's log.
fn logged(log: &str, types: &[Type]) -> Vec<Misfit> {
    let mut misfits = signature::asserted(log, types, Passing::Copied);
    // The check of the sizes, and OpenCL's word for a misspelt name.
    let starts = ["the kernel does not take the", "it has no `__kernel`"];
    let found = starts.into_iter().find_map(|start| {
        let is_said = |line: &&str| line.contains("failed") || line.starts_with(start);
        let mut lines = log.lines().filter(is_said);
        lines.find_map(|line| line[line.find(start)?..].split('"').next())
    });
    // In C++, the check is the first to meet a misspelt name.
    let first = log.lines().find(|line| line.contains("error: "));
    let unknown = first.filter(|line| line.starts_with("arguments") && line.contains("identifier"));
    let found = found.or_else(|| Some(unknown?.split_once("error: ")?.1));
    misfits.extend(found.map(|message| Misfit {
        position: ALL,
        message: message.to_owned(),
    }));
    misfits
}
