//! Users' own WGSL.
//!
//! Arguments fill the bindings of group 0 in rising order. An array takes one binding, and values
//! take one each, unless it holds a struct: then they fill its members.

use std::mem::MaybeUninit;
use std::sync::Arc;

use wavelaunch_backend::{Error, Module, Operand, Result, SourceDispatch, Unit, Usage, downcast};
use wgpu::{BufferBindingType, BufferUsages, naga};

use crate::batch::Batch;
use crate::context::{Context, layout_entry, span_entry};
use crate::memory::{WgpuBuffer, stage};

pub(crate) struct SourceModule {
    context: Arc<Context>,
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    bindings: Vec<Binding>,
    threads: [u32; 3],
}

/// A buffer that the shader declares.
struct Binding {
    number: u32,
    name: String,
    ty: BufferBindingType,
    size: u32,
    /// The offset and size of each of a struct's members.
    members: Vec<(u32, u32)>,
}

/// The bindings and the group size that a shader declares.
fn reflect(unit: &Unit<'_>) -> Result<(Vec<Binding>, [u32; 3])> {
    let module = naga::front::wgsl::parse_str(unit.source)
        .map_err(|error| Error::Compile(error.emit_to_string(unit.source)))?;
    let mut entries = module.entry_points.iter();
    let entry = entries.find(|e| e.name == unit.entry && e.stage == naga::ShaderStage::Compute);
    let entry = entry
        .ok_or_else(|| Error::Compile(format!("it has no `@compute` function `{}`", unit.entry)))?;
    if entry.workgroup_size_overrides.is_some() {
        return Err(Error::Compile(
            "its `@workgroup_size` uses an `override` that is no parameter; make it one, or use \
             `block_size_x`, `_y` and `_z`"
                .into(),
        ));
    }
    let size = |ty| module.types[ty].inner.size(module.to_ctx());
    let mut bindings = Vec::new();
    for (_, variable) in module.global_variables.iter() {
        let Some(resource) = &variable.binding else {
            continue;
        };
        let name = variable.name.clone().unwrap_or_default();
        let ty = match (resource.group, variable.space) {
            (0, naga::AddressSpace::Uniform) => BufferBindingType::Uniform,
            (0, naga::AddressSpace::Storage { access }) => BufferBindingType::Storage {
                read_only: !access.contains(naga::StorageAccess::STORE),
            },
            _ => {
                return Err(Error::Compile(format!(
                    "`{name}` cannot be bound; use storage and uniform buffers in `@group(0)`"
                )));
            }
        };
        let members = match &module.types[variable.ty].inner {
            naga::TypeInner::Struct { members, .. } => members.as_slice(),
            _ => &[],
        };
        bindings.push(Binding {
            number: resource.binding,
            name,
            ty,
            size: size(variable.ty),
            members: members.iter().map(|m| (m.offset, size(m.ty))).collect(),
        });
    }
    bindings.sort_by_key(|binding| binding.number);
    bindings.dedup_by_key(|binding| binding.number);
    Ok((bindings, entry.workgroup_size))
}

impl SourceModule {
    pub(crate) fn new(context: Arc<Context>, unit: &Unit<'_>) -> Result<Self> {
        if !unit.options.is_empty() || !unit.constants.is_empty() || unit.shared > 0 {
            return Err(Error::Unsupported(
                "WGSL has no compiler options, named constant memory or dynamic shared memory; \
                 use parameters and uniform buffers"
                    .into(),
            ));
        }
        let (bindings, threads) = reflect(unit)?;
        let entries =
            (bindings.iter()).map(|one| layout_entry(one.number, one.ty, false, one.size));
        let (device, label) = (&context.device, Some(unit.entry));
        let made = context.checked("compile it", || {
            let source = wgpu::ShaderSource::Wgsl(unit.source.into());
            let module =
                device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries.collect::<Vec<_>>(),
            });
            let layouts = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 0,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layouts),
                module: &module,
                entry_point: Some(unit.entry),
                compilation_options: Default::default(),
                cache: None,
            });
            (pipeline, layout)
        });
        let (pipeline, layout) = match made {
            Err(Error::Driver(log)) if context.alive().is_ok() => return Err(Error::Compile(log)),
            made => made?,
        };
        Ok(Self {
            context,
            pipeline,
            layout,
            bindings,
            threads,
        })
    }

    /// Records a dispatch. All that wgpu could refuse is refused before, since a pass that fails
    /// takes its batch with it.
    pub(crate) fn record(&self, batch: &mut Batch, dispatch: &SourceDispatch<'_>) -> Result<()> {
        let mut operands = dispatch.operands;
        let mut spans: Vec<(wgpu::Buffer, u64, u64, bool)> = Vec::new();
        for binding in &self.bindings {
            let writes = binding.ty == BufferBindingType::Storage { read_only: false };
            let (buffer, offset, size) = match operands.first() {
                None => return Err(binding.refuse("has no argument")),
                Some(Operand::Array { size: 0, .. }) => {
                    return Err(binding.refuse("is given an empty array, which wgpu cannot bind"));
                }
                Some(&Operand::Array {
                    buffer,
                    offset,
                    size,
                }) => {
                    operands = &operands[1..];
                    (downcast::<WgpuBuffer>(buffer)?.raw.clone(), offset, size)
                }
                Some(Operand::Value(_)) => {
                    let bytes = binding.pack(&mut operands)?;
                    (self.upload(batch, &bytes)?, 0, bytes.len() as u64)
                }
            };
            if (spans.iter()).any(|other| other.0 == buffer && other.3 != writes) {
                return Err(binding.refuse(
                    "shares its array with a binding of another access mode, which wgpu refuses",
                ));
            }
            spans.push((buffer, offset, size.next_multiple_of(4), writes));
        }
        if !operands.is_empty() {
            return Err(Error::Unsupported(format!(
                "{} arguments were bound, which is {} more than its bindings take",
                dispatch.operands.len(),
                operands.len()
            )));
        }
        let entries: Vec<_> = (self.bindings.iter().zip(&spans))
            .map(|(one, (buffer, offset, size, _))| span_entry(one.number, buffer, *offset, *size))
            .collect();
        let group = (self.context).bind("bind arguments", &self.layout, &entries)?;
        let [x, y, z] = dispatch.groups;
        batch.record(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(x, y, z);
        })
    }

    fn upload(&self, batch: &mut Batch, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let bytes: Vec<_> = bytes.iter().copied().map(MaybeUninit::new).collect();
        let (staged, size) = (stage(&self.context, &bytes)?, bytes.len() as u64);
        let usage = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST;
        let buffer = self.context.buffer(size, usage)?;
        batch.record(|encoder| encoder.copy_buffer_to_buffer(&staged, 0, &buffer, 0, size))?;
        Ok(buffer)
    }
}

impl Binding {
    /// Takes one value that is as large as the binding, or else one for each member.
    fn pack(&self, operands: &mut &[Operand<'_>]) -> Result<Vec<u8>> {
        let whole = [(0, self.size)];
        let spans = match operands.first() {
            Some(Operand::Value(first)) if first.len() == self.size as usize => &whole[..],
            _ if self.members.is_empty() => &whole,
            _ => &self.members,
        };
        let mut bytes = vec![0; self.size.next_multiple_of(4) as usize];
        for &(offset, size) in spans {
            match operands.split_off_first() {
                Some(Operand::Value(value)) if value.len() == size as usize => {
                    bytes[offset as usize..][..value.len()].copy_from_slice(value);
                }
                _ => {
                    return Err(self.refuse(&format!(
                        "needs a value of {size} bytes at offset {offset}, and is given something else"
                    )));
                }
            }
        }
        Ok(bytes)
    }

    fn refuse(&self, why: &str) -> Error {
        Error::Unsupported(format!("binding {} (`{}`) {why}", self.number, self.name))
    }
}

impl Module for SourceModule {
    fn usage(&self) -> Usage {
        self.context.facts.usage()
    }

    fn resident_groups(&self, threads: u32) -> Result<u32> {
        Ok(self.context.facts.resident_groups(threads, 0))
    }

    fn declared_threads(&self) -> Option<[u32; 3]> {
        Some(self.threads)
    }
}
