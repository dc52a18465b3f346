//! Events, as timestamp queries. Those of one batch are read back together.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wavelaunch_backend::{Error, Event, Result};
use wgpu::BufferUsages;

use crate::context::Context;
use crate::memory::Mapping;

/// The most events in a batch.
const CAPACITY: u32 = 256;

/// The clock's value at each event of a batch, once the device has run it.
type Ticks = Arc<OnceLock<Vec<u64>>>;

pub(crate) struct WgpuEvent {
    ticks: Ticks,
    pub index: u32,
}

impl Event for WgpuEvent {}

impl WgpuEvent {
    /// The time since `start`, if both have been read back.
    pub(crate) fn since(&self, start: &Self, context: &Context) -> Option<Duration> {
        let [start, end] =
            [start, self].map(|event| Some(event.ticks.get()?[event.index as usize]));
        let period = f64::from(context.queue.get_timestamp_period());
        let nanoseconds = end?.saturating_sub(start?) as f64 * period;
        Some(Duration::from_nanos(nanoseconds as u64))
    }
}

/// The queries of one batch of commands, and the buffers that bring their results to the host.
struct QueryBatch {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
    used: u32,
    ticks: Ticks,
}

#[derive(Default)]
pub(crate) struct Events {
    /// Of the batch that is being recorded.
    current: Option<QueryBatch>,
    /// With their submissions, oldest first.
    submitted: VecDeque<(u64, QueryBatch, Mapping)>,
    spare: Vec<QueryBatch>,
}

impl Events {
    pub(crate) fn is_full(&self) -> bool {
        (self.current.as_ref()).is_some_and(|batch| batch.used == CAPACITY)
    }

    pub(crate) fn has_submitted(&self) -> bool {
        !self.submitted.is_empty()
    }

    /// A new event, and the set into which the caller must have its time written.
    pub(crate) fn next(&mut self, context: &Context) -> Result<(WgpuEvent, wgpu::QuerySet)> {
        let batch = match self.current.take().or_else(|| self.spare.pop()) {
            Some(batch) => batch,
            None => QueryBatch::new(context)?,
        };
        let batch = self.current.insert(batch);
        batch.used += 1;
        let event = WgpuEvent {
            ticks: batch.ticks.clone(),
            index: batch.used - 1,
        };
        Ok((event, batch.queries.clone()))
    }

    /// Records, at the end of a batch, the copies that bring its times to the host.
    pub(crate) fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        if let Some(batch) = &self.current {
            encoder.resolve_query_set(&batch.queries, 0..batch.used, &batch.resolved, 0);
            encoder.copy_buffer_to_buffer(&batch.resolved, 0, &batch.readable, 0, batch.bytes());
        }
    }

    pub(crate) fn submitted(&mut self, context: &Context, submission: u64) -> Result<()> {
        if let Some(batch) = self.current.take() {
            let mapping = Mapping::start(context, &batch.readable, batch.bytes())?;
            self.submitted.push_back((submission, batch, mapping));
        }
        self.collect(context, None)
    }

    /// Reads the times that have arrived, and all those up to a submission that has `finished`.
    pub(crate) fn collect(&mut self, context: &Context, finished: Option<u64>) -> Result<()> {
        while let Some((_, mut batch, mapping)) =
            self.submitted.pop_front_if(|(submission, _, mapping)| {
                mapping.is_done() || Some(*submission) <= finished
            })
        {
            let ticks = mapping.read(context, |bytes| {
                let (words, _) = bytes.as_chunks();
                words.iter().copied().map(u64::from_le_bytes).collect()
            })?;
            std::mem::take(&mut batch.ticks).get_or_init(|| ticks);
            batch.used = 0;
            self.spare.push(batch);
        }
        Ok(())
    }
}

impl QueryBatch {
    fn new(context: &Context) -> Result<Self> {
        let facts = &context.facts;
        if !facts.features.contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Err(Error::Unsupported(format!(
                "timing needs timestamp queries, which {} lacks through wgpu; time a `sync` on \
                 the host instead",
                facts.info.name
            )));
        }
        let wanted = wgpu::QuerySetDescriptor {
            label: Some("events"),
            ty: wgpu::QueryType::Timestamp,
            count: CAPACITY,
        };
        let size = u64::from(CAPACITY) * 8;
        let create = || context.device.create_query_set(&wanted);
        Ok(Self {
            queries: context.checked("make timestamp queries", create)?,
            resolved: context.buffer(size, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
            readable: context.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
            used: 0,
            ticks: Ticks::default(),
        })
    }

    fn bytes(&self) -> u64 {
        u64::from(self.used) * 8
    }
}
