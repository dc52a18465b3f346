//! Has naga turn programs into Metal's and DX12's source, as wgpu would on those platforms.

use naga::back::{hlsl, msl, pipeline_constants::process_overrides};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{BinaryOperator, Expression, Module, Scalar, UnaryOperator};
use wavelaunch_codegen::wgsl::{self, Lacks, Target};
use wavelaunch_ir::Program;

/// A platform, with the most that an adapter has there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Metal,
    Dxc,
    Fxc,
}

impl Platform {
    pub const ALL: [Self; 3] = [Self::Metal, Self::Dxc, Self::Fxc];

    fn target(self) -> Target {
        Target {
            int16: self != Self::Fxc,
            int64: self != Self::Fxc,
            atomics64: self == Self::Dxc,
            float_atomics: self == Self::Metal,
            whole_vectors: true,
            coherent: true,
            immediates: 128,
            ..Target::default()
        }
    }

    fn capabilities(self) -> Capabilities {
        match self {
            Self::Metal => msl::supported_capabilities(),
            Self::Dxc | Self::Fxc => hlsl::supported_capabilities(),
        }
    }

    fn translate(self, wgsl: &str) -> Result<String, Box<dyn std::error::Error>> {
        let module = naga::front::wgsl::parse_str(wgsl)?;
        let info = Validator::new(ValidationFlags::all(), self.capabilities()).validate(&module)?;
        // The only overrides are the sides of a group that the kernel cannot see.
        let sides =
            (module.overrides.iter()).filter_map(|(_, side)| Some((side.name.clone()?, 1.0)));
        let (module, info) = process_overrides(&module, &info, None, &sides.collect())?;
        let shader_model = match self {
            Self::Metal => {
                let options = msl::Options {
                    lang_version: (3, 2),
                    ..Default::default()
                };
                let (source, made) =
                    msl::write_string(&module, &info, &options, &Default::default())?;
                made.entry_point_names
                    .into_iter()
                    .collect::<Result<Vec<_>, _>>()?;
                return Ok(source);
            }
            Self::Dxc => hlsl::ShaderModel::V6_6,
            Self::Fxc => hlsl::ShaderModel::V5_1,
        };
        if can_overflow_an_i64(&module, &info) {
            return Err("it has arithmetic on `i64`, whose overflow HLSL leaves undefined".into());
        }
        let immediates_target = Some(hlsl::BindTarget::default());
        let options = hlsl::Options {
            shader_model,
            immediates_target,
            ..Default::default()
        };
        let (mut source, pipeline) = (String::new(), hlsl::PipelineOptions::default());
        let made =
            hlsl::Writer::new(&mut source, &options, &pipeline).write(&module, &info, None)?;
        made.entry_point_names
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        Ok(source)
    }

    /// Panics unless each program is translated, or needs a 64-bit feature that the platform lacks.
    pub fn assert_translates(self, programs: &[Program]) {
        // Unoptimised, naga needs as much stack as the backend gives it.
        let thread = std::thread::Builder::new().stack_size(16 << 20);
        std::thread::scope(|scope| {
            let spawned = thread.spawn_scoped(scope, || self.translate_all(programs));
            spawned.expect("a thread starts");
        });
    }

    fn translate_all(self, programs: &[Program]) {
        let mut translated = 0;
        for program in programs {
            let name = &program.name;
            match wgsl::write(program, &self.target()) {
                Err(Lacks(what)) => assert!(what.contains("64"), "`{name}` needs {what}"),
                Ok(wgsl) => match self.translate(&wgsl) {
                    Ok(source) => translated += usize::from(source.contains("main")),
                    Err(error) => panic!("`{name}`: {error:?}\n{wgsl}"),
                },
            }
        }
        assert!(
            translated > programs.len() * 3 / 4,
            "{translated} of {}",
            programs.len()
        );
    }
}

fn can_overflow_an_i64(module: &Module, info: &ModuleInfo) -> bool {
    use BinaryOperator::{Add, Multiply, ShiftLeft, Subtract};
    let helpers = module
        .functions
        .iter()
        .map(|(handle, function)| (function, &info[handle]));
    let main = (&module.entry_points[0].function, info.get_entry_point(0));
    helpers.chain([main]).any(|(function, info)| {
        function.expressions.iter().any(|(handle, expression)| {
            let is_literal =
                |operand| matches!(function.expressions[operand], Expression::Literal(_));
            let wraps = match *expression {
                // `i64::MIN` is written as a difference of literals.
                Expression::Binary {
                    op: Add | Subtract | Multiply | ShiftLeft,
                    left,
                    right,
                } => !(is_literal(left) && is_literal(right)),
                Expression::Unary { op, .. } => op == UnaryOperator::Negate,
                _ => false,
            };
            wraps && info[handle].ty.inner_with(&module.types).scalar() == Some(Scalar::I64)
        })
    })
}
