//! Compiling. A binary is just the source, after a hash of the program if there is one. The real
//! device, if any, compiles it when it is first loaded.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use wavelaunch_backend::{Compiler, Engine, Language, Module, Result, SourceCompiler, Unit};
use wavelaunch_ir::Program;

use crate::Fake;
use crate::module::FakeModule;
use crate::tally::Call;

fn hash_of(program: &Program) -> [u8; 8] {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    hasher.hash_one(program).to_le_bytes()
}

impl Fake {
    fn real_compiler(&self) -> Option<&dyn Compiler> {
        match self.real()?.engine() {
            Engine::Compiled(compiler) => Some(compiler),
            Engine::Native(_) => None,
        }
    }

    /// The real device's module for `key`, which `build` makes the first time.
    fn real_module(
        &self,
        key: &[u8],
        build: impl FnOnce() -> Result<Box<dyn Module>>,
    ) -> Result<Arc<dyn Module>> {
        let real = self.real.as_ref().expect("there is a real device");
        let mut modules = real.modules.lock().unwrap();
        if !modules.contains_key(key) {
            modules.insert(key.into(), build()?.into());
        }
        Ok(modules[key].clone())
    }
}

impl Compiler for Fake {
    fn write(&self, program: &Program) -> Result<String> {
        let source = match self.real_compiler() {
            Some(real) => real.write(program)?,
            None => program.name.clone(),
        };
        Ok(self.script.write(program, source))
    }

    fn compile(&self, program: &Program, source: &str) -> Result<Vec<u8>> {
        self.begin(Call::Compile)?;
        Ok([&hash_of(program), source.as_bytes()].concat())
    }

    unsafe fn load(&self, program: &Program, binary: &[u8]) -> Result<Box<dyn Module>> {
        self.begin(Call::Load)?;
        let source = binary.strip_prefix(&hash_of(program));
        let source = str::from_utf8(source.expect("the code is this program's")).unwrap();
        let real = self.real_compiler().map(|real| {
            self.real_module(binary, || {
                let compiled = real.compile(program, source)?;
                // SAFETY: it was just compiled from this program.
                unsafe { real.load(program, &compiled) }
            })
        });
        let module = FakeModule::new(self, Some(program), source, real.transpose()?);
        Ok(Box::new(module))
    }

    fn compiles_each_group_size(&self) -> bool {
        self.compiles_each_group_size
    }
}

impl SourceCompiler for Fake {
    fn language(&self) -> Language {
        self.language.expect("it takes source")
    }

    fn compile_unit(&self, unit: &Unit<'_>) -> Result<Vec<u8>> {
        self.begin(Call::Compile)?;
        self.script.compile_unit(unit)?;
        Ok(unit.source.into())
    }

    unsafe fn load_unit(&self, unit: &Unit<'_>, binary: &[u8]) -> Result<Box<dyn Module>> {
        self.begin(Call::Load)?;
        assert_eq!(binary, unit.source.as_bytes(), "another unit's code");
        let real = self.real().and_then(|real| real.source_compiler());
        let real = real.map(|real| {
            // One source can have several entries and sets of options.
            self.real_module(format!("{unit:?}").as_bytes(), || {
                let compiled = real.compile_unit(unit)?;
                // SAFETY: it was just compiled from this unit.
                unsafe { real.load_unit(unit, &compiled) }
            })
        });
        let module = FakeModule::new(self, None, unit.source, real.transpose()?);
        Ok(Box::new(module))
    }
}
