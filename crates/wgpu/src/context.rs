//! An open device, and its errors.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use once_cell::sync::OnceCell;
use wavelaunch_backend::{Error, Result};
use wgpu::ErrorFilter;
use wgpu::wgt::PollType;

use crate::info::{Facts, MAX_PARAMS};

/// What all queues and modules of one adapter share.
pub(crate) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub facts: Arc<Facts>,
    params_layout: OnceCell<wgpu::BindGroupLayout>,
    byte_copier: OnceCell<wgpu::ComputePipeline>,
    idler: OnceCell<wgpu::ComputePipeline>,
    /// Why the device can no longer be trusted.
    lost: Arc<OnceLock<String>>,
    ids: AtomicU64,
}

impl Context {
    pub(crate) fn open(adapter: &wgpu::Adapter, facts: Arc<Facts>) -> Result<Self> {
        let wanted = wgpu::DeviceDescriptor {
            label: Some("wavelaunch"),
            required_features: facts.features,
            required_limits: facts.limits.clone(),
            ..Default::default()
        };
        let (device, queue) = match crate::vulkan::open(adapter, &wanted) {
            Some(opened) => opened,
            None => pollster::block_on(adapter.request_device(&wanted))
                .map_err(|error| Error::Driver(format!("wgpu cannot open the device: {error}")))?,
        };
        let lost = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (lost.clone(), lost.clone());
        device.set_device_lost_callback(move |_, why| drop(on_loss.set(why)));
        // An error outside `checked` may mean that any queue's work was skipped.
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            drop(on_error.set(error.to_string()));
        }));
        Ok(Self::new(device, queue, facts, lost))
    }

    /// It leaves the device's callbacks alone.
    pub(crate) fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        facts: Arc<Facts>,
        lost: Arc<OnceLock<String>>,
    ) -> Self {
        Self {
            device,
            queue,
            facts,
            params_layout: OnceCell::new(),
            byte_copier: OnceCell::new(),
            idler: OnceCell::new(),
            lost,
            ids: AtomicU64::new(1),
        }
    }

    /// That of the bind group for parameters that are not immediates.
    pub(crate) fn params_layout(&self) -> Result<&wgpu::BindGroupLayout> {
        let uniform = wgpu::BufferBindingType::Uniform;
        let wanted = wgpu::BindGroupLayoutDescriptor {
            label: Some("parameters"),
            entries: &[layout_entry(0, uniform, true, MAX_PARAMS)],
        };
        let create = || self.device.create_bind_group_layout(&wanted);
        (self.params_layout).get_or_try_init(|| self.checked("lay out parameters", create))
    }

    /// Copies bytes at any alignment.
    pub(crate) fn byte_copier(&self) -> Result<&wgpu::ComputePipeline> {
        let source = include_str!("copy_bytes.wgsl");
        (self.byte_copier).get_or_try_init(|| self.own_pipeline("copy bytes", source))
    }

    /// Does nothing.
    pub(crate) fn idler(&self) -> Result<&wgpu::ComputePipeline> {
        let source = "@compute @workgroup_size(1) fn main() {}";
        (self.idler).get_or_try_init(|| self.own_pipeline("idle", source))
    }

    fn own_pipeline(&self, label: &str, source: &str) -> Result<wgpu::ComputePipeline> {
        let (device, label) = (&self.device, Some(label));
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.checked("compile a shader of the library's", || {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: None,
                module: &device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        })
    }

    /// A number that nothing else of this device has had, and never 0.
    pub(crate) fn new_id(&self) -> u64 {
        self.ids.fetch_add(1, Ordering::Relaxed)
    }

    /// Runs calls to wgpu, and gives the first error that they raised on this thread. `doing`
    /// completes the phrase "wgpu failed to".
    pub(crate) fn checked<T>(&self, doing: &str, calls: impl FnOnce() -> T) -> Result<T> {
        let invalid = self.device.push_error_scope(ErrorFilter::Validation);
        let internal = self.device.push_error_scope(ErrorFilter::Internal);
        let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let value = calls();
        let errors = [memory, internal, invalid].map(|scope| pollster::block_on(scope.pop()));
        self.alive()?;
        match errors.into_iter().flatten().next() {
            None => Ok(value),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory(format!(
                "{} has too little free memory to {doing}; drop arrays, or use smaller ones",
                self.facts.info.name
            ))),
            Some(error) => Err(Error::Driver(format!("wgpu failed to {doing}: {error}"))),
        }
    }

    /// An error if the device is lost.
    pub(crate) fn alive(&self) -> Result<()> {
        // A user's own device tells its loss to the user's callback, and any device tells it late.
        let is_valid = (self.device.as_core()).is_none_or(|device| device.is_valid());
        let why = match self.lost.get() {
            None if is_valid => return Ok(()),
            None => "it was destroyed, or its driver failed",
            Some(why) => why,
        };
        Err(Error::Driver(format!(
            "{} was lost ({why}), as happens when a kernel outlasts the system's time limit; \
             restart the program to use it again",
            self.facts.info.name
        )))
    }

    /// Hands commands to the device, and gives the number of the submission.
    pub(crate) fn submit(&self, record: impl FnOnce() -> wgpu::CommandBuffer) -> Result<u64> {
        let submission = self.checked("submit work", || {
            self.queue.as_core()?.submit(&[record().as_core()?])
        })?;
        submission.ok_or_else(|| Error::Driver("wgpu refused a submission".to_owned()))
    }

    /// Runs the callbacks of finished work, and frees what only that work held.
    pub(crate) fn poll(&self) -> Result<()> {
        self.maintain(PollType::Poll)
    }

    /// Waits for a submission and all before it.
    pub(crate) fn wait(&self, submission: u64) -> Result<()> {
        self.maintain(PollType::Wait {
            submission_index: Some(submission),
            timeout: None,
        })
    }

    /// Goes beneath `wgpu::Device::poll`, which panics if the device is lost.
    fn maintain(&self, how: PollType<u64>) -> Result<()> {
        let outcome = self.device.as_core().map(|device| device.poll(how));
        self.alive()?;
        match outcome {
            Some(Err(error)) => Err(Error::Driver(format!("wgpu failed to wait: {error}"))),
            _ => Ok(()),
        }
    }

    /// A buffer, which is all zeros.
    pub(crate) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        self.checked(&format!("allocate {size} bytes"), || {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage,
                mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
            })
        })
    }

    /// A bind group. `doing` is as for [`checked`](Self::checked).
    pub(crate) fn bind(
        &self,
        doing: &str,
        layout: &wgpu::BindGroupLayout,
        entries: &[wgpu::BindGroupEntry<'_>],
    ) -> Result<wgpu::BindGroup> {
        let wanted = wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries,
        };
        self.checked(doing, || self.device.create_bind_group(&wanted))
    }
}

/// Declares a buffer of at least `min_size` bytes. wgpu then checks that size as it makes a bind
/// group. Otherwise it would check at each dispatch, and a failure would lose the whole batch.
pub(crate) fn layout_entry(
    binding: u32,
    ty: wgpu::BufferBindingType,
    has_dynamic_offset: bool,
    min_size: u32,
) -> wgpu::BindGroupLayoutEntry {
    wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset,
            min_binding_size: wgpu::BufferSize::new(min_size.into()),
        },
        count: None,
    }
}

/// Binds `size` bytes of a buffer, from `offset`.
pub(crate) fn span_entry(
    binding: u32,
    buffer: &wgpu::Buffer,
    offset: u64,
    size: u64,
) -> wgpu::BindGroupEntry<'_> {
    let size = wgpu::BufferSize::new(size);
    let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
        buffer,
        offset,
        size,
    });
    wgpu::BindGroupEntry { binding, resource }
}
