//! The commands that a queue has recorded and not yet submitted.

use std::collections::VecDeque;
use std::sync::Arc;

use wavelaunch_backend::{Dispatch, Error, Result, downcast};
use wgpu::BufferUsages;

use crate::bindings;
use crate::context::{Context, span_entry};
use crate::event::{Events, WgpuEvent};
use crate::group_cache::GroupCache;
use crate::info::MAX_PARAMS;
use crate::module::{Shader, WgpuModule};

/// A batch is submitted once it has this many commands.
const MAX_COMMANDS: u32 = 512;
/// Or this many threads, so that long work starts soon and no submission looks like a hang.
const MAX_THREADS: u64 = 1 << 28;
/// Or this many bytes of parameters that are not immediates.
const MAX_UNIFORMS: usize = 128 << 10;
/// The host waits rather than run more submissions ahead of the device.
const MAX_IN_FLIGHT: usize = 64;

/// What the open pass has bound, so that a repeated launch sets only what changed.
#[derive(Default)]
struct Bound {
    /// The bind group's key in the cache.
    key: Vec<u64>,
    /// The shader that takes that bind group.
    shader: Option<Arc<Shader>>,
    /// The shader's id, and the group size.
    pipeline: Option<(u64, [u32; 3])>,
    params: Vec<u8>,
}

/// Parameters that are not immediates, which reach the device just ahead of their batch.
struct Uniforms {
    buffer: wgpu::Buffer,
    group: wgpu::BindGroup,
    bytes: Vec<u8>,
}

pub(crate) struct Batch {
    context: Arc<Context>,
    // The pass must end before its encoder is dropped.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    bound: Bound,
    /// Room for a dispatch's key.
    key: Vec<u64>,
    uniforms: Option<Uniforms>,
    pub events: Events,
    commands: u32,
    threads: u64,
    /// The latest submissions, oldest first.
    submissions: VecDeque<u64>,
    /// Once work has been lost, nothing that this queue holds can be trusted.
    failure: Option<Error>,
}

impl Batch {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self {
            context,
            pass: None,
            encoder: None,
            bound: Bound::default(),
            key: Vec::new(),
            uniforms: None,
            events: Events::default(),
            commands: 0,
            threads: 0,
            submissions: VecDeque::with_capacity(MAX_IN_FLIGHT + 1),
            failure: None,
        }
    }

    /// Records a command outside any pass.
    pub(crate) fn record(&mut self, command: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        let (context, pass, encoder) = (&self.context, &mut self.pass, &mut self.encoder);
        let outcome = context.checked("record work", || {
            *pass = None;
            command(open_encoder(context, encoder));
        });
        self.remember(outcome)?;
        self.count(0)
    }

    pub(crate) fn dispatch(&mut self, groups: &GroupCache, dispatch: &Dispatch<'_>) -> Result<()> {
        let module = downcast::<WgpuModule>(dispatch.module)?;
        if !module.uses_immediates && self.uniforms.is_none() {
            self.uniforms = Some(Uniforms::new(&self.context)?);
        }
        let (context, bound) = (&self.context, &mut self.bound);
        let pass = match &mut self.pass {
            Some(pass) => pass,
            closed => {
                bound.key.clear();
                bound.pipeline = None;
                closed.insert(context.checked("record work", || {
                    let encoder = open_encoder(context, &mut self.encoder);
                    let pass = encoder.begin_compute_pass(&Default::default());
                    pass.forget_lifetime()
                })?)
            }
        };

        // These calls need no `checked`: a pass reports its errors when it is submitted.
        bindings::key(module, dispatch, &mut self.key)?;
        let shader = match &mut bound.shader {
            Some(shader) if self.key == bound.key => shader,
            other => {
                let make = || bindings::new_group(context, module, dispatch);
                let group = groups.get(&self.key, make)?;
                pass.set_bind_group(0, &group.raw, &[]);
                std::mem::swap(&mut bound.key, &mut self.key);
                other.insert(group.shader)
            }
        };
        let pipeline = Some((shader.id, dispatch.threads));
        if bound.pipeline != pipeline {
            pass.set_pipeline(&module.pipeline(shader, dispatch.threads)?);
            bound.pipeline = pipeline;
            bound.params.clear();
        }
        if !bound.params.starts_with(dispatch.params) {
            bound.params.clear();
            bound.params.extend_from_slice(dispatch.params);
            bound.params.resize(module.params_size as usize, 0);
            match &mut self.uniforms {
                Some(uniforms) if !module.uses_immediates => {
                    let offset = uniforms.push(context, &bound.params);
                    pass.set_bind_group(1, &uniforms.group, &[offset]);
                }
                _ => pass.set_immediates(0, &bound.params),
            }
        }
        let [x, y, z] = dispatch.groups;
        pass.dispatch_workgroups(x, y, z);

        let counts = dispatch.groups.iter().chain(&dispatch.threads);
        self.count(counts.fold(1, |all: u64, &count| all.saturating_mul(count.into())))
    }

    pub(crate) fn record_event(&mut self) -> Result<WgpuEvent> {
        if self.events.is_full() {
            self.flush()?;
        }
        let context = self.context.clone();
        let features = context.facts.features;
        let is_inside = features.contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES);
        // Metal leaves out a pass that has no work, and its timestamp with it.
        let needs_work = !is_inside || context.facts.backend == wgpu::Backend::Metal;
        let idler = needs_work.then(|| context.idler()).transpose()?;
        let (event, queries) = self.events.next(&context)?;
        match &mut self.pass {
            Some(pass) if is_inside => pass.write_timestamp(&queries, event.index),
            _ => self.record(|encoder| {
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label: None,
                    timestamp_writes: Some(wgpu::ComputePassTimestampWrites {
                        query_set: &queries,
                        beginning_of_pass_write_index: None,
                        end_of_pass_write_index: Some(event.index),
                    }),
                });
                if let Some(idler) = idler {
                    pass.set_pipeline(idler);
                    pass.dispatch_workgroups(1, 1, 1);
                }
            })?,
        }
        Ok(event)
    }

    /// Notes one more command, and submits the batch if it is large enough.
    fn count(&mut self, threads: u64) -> Result<()> {
        self.commands += 1;
        self.threads = self.threads.saturating_add(threads);
        let uniforms = self.uniforms.as_ref().map_or(0, |all| all.bytes.len());
        if self.commands >= MAX_COMMANDS || self.threads >= MAX_THREADS || uniforms >= MAX_UNIFORMS
        {
            self.flush()?;
        }
        Ok(())
    }

    /// Submits what is recorded, and gives this queue's latest submission.
    pub(crate) fn flush(&mut self) -> Result<Option<u64>> {
        if let Some(mut encoder) = self.encoder.take() {
            (self.commands, self.threads) = (0, 0);
            let outcome = self.context.submit(|| {
                self.pass = None;
                if let Some(uniforms) = self.uniforms.as_mut().filter(|all| !all.bytes.is_empty()) {
                    let queue = &self.context.queue;
                    queue.write_buffer(&uniforms.buffer, 0, &uniforms.bytes);
                    uniforms.bytes.clear();
                }
                self.events.resolve(&mut encoder);
                encoder.finish()
            });
            let submission = self.remember(outcome)?;
            // This comes first, so that a later sync waits for it even if its events fail.
            self.submissions.push_back(submission);
            self.events.submitted(&self.context, submission)?;
            if self.submissions.len() > MAX_IN_FLIGHT
                && let Some(oldest) = self.submissions.pop_front()
            {
                self.context.wait(oldest)?;
            }
        }
        self.remember(Ok(self.submissions.back().copied()))
    }

    /// `outcome`, or else the first failure that lost work.
    fn remember<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if let Err(error) = &outcome {
            self.failure.get_or_insert_with(|| error.clone());
        }
        self.failure.clone().map_or(outcome, Err)
    }
}

fn open_encoder<'a>(
    context: &Context,
    encoder: &'a mut Option<wgpu::CommandEncoder>,
) -> &'a mut wgpu::CommandEncoder {
    encoder.get_or_insert_with(|| context.device.create_command_encoder(&Default::default()))
}

impl Uniforms {
    fn new(context: &Context) -> Result<Self> {
        let size = MAX_UNIFORMS + MAX_PARAMS as usize;
        let buffer = context.buffer(size as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
        let entry = span_entry(0, &buffer, 0, MAX_PARAMS.into());
        Ok(Self {
            group: context.bind("bind parameters", context.params_layout()?, &[entry])?,
            buffer,
            bytes: Vec::with_capacity(size),
        })
    }

    /// Gives the offset at which `params` will be.
    fn push(&mut self, context: &Context, params: &[u8]) -> u32 {
        let alignment = context.facts.limits.min_uniform_buffer_offset_alignment as usize;
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(params);
        self.bytes
            .resize(self.bytes.len().next_multiple_of(alignment), 0);
        offset as u32
    }
}
