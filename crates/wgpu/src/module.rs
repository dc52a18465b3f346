//! A program's shader, and its pipelines.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use wavelaunch_backend::{Error, Module, Result, Usage, lock};
use wavelaunch_codegen::wgsl;
use wavelaunch_ir::{BufferParam, Program};

use crate::context::{Context, layout_entry};
use crate::fxc;

/// Pipelines that a shader keeps. Ranges of changing sizes can ask for thousands of group sizes.
const MAX_PIPELINES: usize = 512;

pub(crate) struct WgpuModule {
    context: Arc<Context>,
    pub id: u64,
    name: String,
    source: Source,
    pub buffers: Vec<BufferParam>,
    /// Those of them that the source declares as vectors.
    pub vector_buffers: Vec<u32>,
    /// If there are any, the program, from which to write a source that has none.
    program: Option<Program>,
    /// The bytes of parameters that the shader takes.
    pub params_size: u32,
    pub uses_immediates: bool,
    threads: Option<u32>,
    shared_bytes: u64,
    /// As written.
    plain: OnceCell<Arc<Shader>>,
    /// Those for other bindings, in the order of their first use.
    others: Mutex<Vec<Arc<Shader>>>,
}

struct Source {
    text: String,
    /// The least that each buffer can hold.
    word_sizes: Vec<u32>,
}

/// What a dispatch's buffers ask of its shader. The default is nothing.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Binding {
    /// The read-only buffers that are bound as writable. wgpu refuses a dispatch that binds one
    /// buffer in both ways. No others are: compilers can do less with those, and FXC lets no barrier
    /// depend on one.
    pub aliased: Vec<u32>,
    /// Whether a buffer that is declared as vectors ends in a part of one, as a borrowed one may.
    pub is_ragged: bool,
}

/// One way to bind a program's buffers.
pub(crate) struct Shader {
    pub id: u64,
    binding: Binding,
    raw: wgpu::ShaderModule,
    pub buffers_layout: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    /// By group size. Each is made outside the lock, and once.
    pipelines: Mutex<HashMap<[u32; 3], Arc<OnceCell<wgpu::ComputePipeline>>>>,
}

impl WgpuModule {
    /// # Safety
    /// `source` is what the writer gave for `program`, so that it stays within its buffers.
    pub(crate) unsafe fn new(
        context: Arc<Context>,
        program: &Program,
        source: String,
    ) -> Result<Self> {
        let vector_buffers = wgsl::vector_buffers(program, &context.facts.target);
        let module = Self {
            id: context.new_id(),
            name: program.name.clone(),
            source: Source {
                text: source,
                word_sizes: wgsl::word_sizes(program, &context.facts.target),
            },
            buffers: program.buffers.clone(),
            program: (!vector_buffers.is_empty()).then(|| program.clone()),
            vector_buffers,
            params_size: wgsl::params_size(program),
            uses_immediates: context.facts.target.uses_immediates(program),
            threads: program.threads,
            shared_bytes: program.shared_bytes(),
            plain: OnceCell::new(),
            others: Mutex::default(),
            context,
        };
        let shader = module.shader(&Binding::default())?;
        if let Some(threads) = module.threads.filter(|&threads| module.fits(threads)) {
            module.pipeline(&shader, [threads, 1, 1])?;
        }
        Ok(module)
    }

    fn fits(&self, threads: u32) -> bool {
        (self.context.facts).resident_groups(threads, self.shared_bytes) > 0
    }

    pub(crate) fn shader(&self, binding: &Binding) -> Result<Arc<Shader>> {
        let create = || {
            let program = self.program.as_ref().filter(|_| binding.is_ragged);
            let rewritten = program.map(|it| self.without_vectors(it)).transpose()?;
            let source = rewritten.as_ref().unwrap_or(&self.source);
            let raw = self.parse(&source.text, &binding.aliased)?;
            let params = self.context.params_layout()?;
            self.compile(|| Arc::new(self.lay_out(raw, params, &source.word_sizes, binding)))
        };
        if *binding == Binding::default() {
            return self.plain.get_or_try_init(create).cloned();
        }
        let mut known = lock(&self.others);
        if let Some(shader) = known.iter().find(|shader| shader.binding == *binding) {
            return Ok(shader.clone());
        }
        create().inspect(|shader| known.push(shader.clone()))
    }

    fn without_vectors(&self, program: &Program) -> Result<Source> {
        let target = wgsl::Target {
            whole_vectors: false,
            ..self.context.facts.target
        };
        let lack = |wgsl::Lacks(what)| Error::Unsupported(format!("it needs {what}"));
        Ok(Source {
            text: wgsl::write(program, &target).map_err(lack)?,
            word_sizes: wgsl::word_sizes(program, &target),
        })
    }

    fn parse(&self, source: &str, aliased: &[u32]) -> Result<wgpu::ShaderModule> {
        let (device, label) = (&self.context.device, Some(self.name.as_str()));
        let source = wgsl::with_writable_buffers(source, aliased);
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let checks = wgpu::ShaderRuntimeChecks::unchecked();
        let mut log = String::new();
        let outcome = self.compile(|| {
            // SAFETY: a program checks its own indices and divisors, and all of its loops end.
            let raw = unsafe {
                device.create_shader_module_trusted(
                    wgpu::ShaderModuleDescriptor { label, source },
                    checks,
                )
            };
            let messages = pollster::block_on(raw.get_compilation_info()).messages;
            log.extend(messages.into_iter().map(|one| one.message));
            raw
        });
        match outcome {
            Err(Error::Compile(_)) if !log.is_empty() => Err(Error::Compile(log)),
            outcome => outcome,
        }
    }

    fn lay_out(
        &self,
        raw: wgpu::ShaderModule,
        params: &wgpu::BindGroupLayout,
        word_sizes: &[u32],
        binding: &Binding,
    ) -> Shader {
        let (device, label) = (&self.context.device, Some(self.name.as_str()));
        let entries = (0..).zip(&self.buffers).map(|(id, buffer)| {
            let read_only = !(buffer.writable || binding.aliased.contains(&id));
            let ty = wgpu::BufferBindingType::Storage { read_only };
            layout_entry(id, ty, false, word_sizes[id as usize])
        });
        let buffers_layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label,
            entries: &entries.collect::<Vec<_>>(),
        });
        let groups = [Some(&buffers_layout), Some(params)];
        let (bind_group_layouts, immediate_size) = if self.uses_immediates {
            (&groups[..1], self.params_size)
        } else {
            (&groups[..], 0)
        };
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts,
            immediate_size,
        });
        Shader {
            id: self.context.new_id(),
            binding: binding.clone(),
            raw,
            buffers_layout,
            layout,
            pipelines: Mutex::default(),
        }
    }

    /// The pipeline for groups of that size. The driver compiles it at the first call.
    pub(crate) fn pipeline(
        &self,
        shader: &Shader,
        threads: [u32; 3],
    ) -> Result<wgpu::ComputePipeline> {
        let cell = bounded_entry(&mut lock(&shader.pipelines), threads).clone();
        let create = || {
            let sizes = [0, 1, 2].map(|axis| (wgsl::GROUP_SIZE[axis], f64::from(threads[axis])));
            let wanted = wgpu::ComputePipelineDescriptor {
                label: Some(&self.name),
                layout: Some(&shader.layout),
                module: &shader.raw,
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: if self.threads.is_some() { &[] } else { &sizes },
                    // A program writes its shared memory before reading it.
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            };
            self.context.device.create_compute_pipeline(&wanted)
        };
        cell.get_or_try_init(|| self.compile(create)).cloned()
    }

    /// Makes the calls on a thread of their own. Unoptimised, naga takes tens of kilobytes of stack
    /// for each level of nesting, which the caller's thread may not have.
    fn compile<T: Send>(&self, calls: impl FnOnce() -> T + Send) -> Result<T> {
        const STACK: usize = 16 << 20;
        let outcome = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK);
            let thread = thread
                .spawn_scoped(scope, || self.context.checked("compile it", calls))
                .map_err(|error| {
                    Error::OutOfMemory(format!("no thread could be started to compile it: {error}"))
                })?;
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        match outcome {
            Err(Error::Driver(log)) if self.context.alive().is_ok() => {
                Err(fxc::limit_in(&log).unwrap_or(Error::Compile(log)))
            }
            outcome => outcome,
        }
    }
}

/// The value for a group size. If the map is full, a new one takes the place of any other.
fn bounded_entry<T: Default>(map: &mut HashMap<[u32; 3], T>, threads: [u32; 3]) -> &T {
    if map.len() >= MAX_PIPELINES && !map.contains_key(&threads) {
        map.extract_if(|_, _| true).next();
    }
    map.entry(threads).or_default()
}

impl Module for WgpuModule {
    fn usage(&self) -> Usage {
        self.context.facts.usage()
    }

    fn is_prepared(&self, threads: [u32; 3]) -> bool {
        let others = lock(&self.others);
        others.iter().chain(self.plain.get()).any(|shader| {
            (lock(&shader.pipelines).get(&threads)).is_some_and(|cell| cell.get().is_some())
        })
    }

    fn prepare(&self, threads: [u32; 3]) -> Result<()> {
        // A shader for another binding exists only if launches use it.
        let latest = lock(&self.others).last().cloned();
        let shader = latest.map_or_else(|| self.shader(&Binding::default()), Ok)?;
        self.pipeline(&shader, threads).map(drop)
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        let facts = &self.context.facts;
        Ok(facts.resident_groups(threads, self.shared_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_map_gives_up_one_pipeline_for_each_new_one() {
        let mut map = HashMap::<_, ()>::new();
        for side in (1..=1000).chain([1000]) {
            bounded_entry(&mut map, [side, 1, 1]);
            assert!(map.contains_key(&[side, 1, 1]));
            assert_eq!(map.len(), MAX_PIPELINES.min(side as usize));
        }
    }
}
