//! One graph: a chain of launches, which the device runs with almost no gap between them.

use std::sync::Arc;

use super::batch::Batch;
use crate::api::{GraphApi, Handle, Status};
use crate::context::Context;

pub(super) struct Graph {
    context: Arc<Context>,
    /// The driver finds a node of the executable by the same node of this, so this must stay.
    graph: Handle,
    executable: Handle,
    nodes: Vec<Handle>,
    /// What the executable would launch now. Its buffers may have been freed since it last ran, so it
    /// is [`updated`](Self::updated) before each launch.
    batch: Batch,
}

fn succeeded(status: Status) -> Option<()> {
    (status == Status::SUCCESS).then_some(())
}

impl Graph {
    /// `None` if the driver refuses, as it may when memory is short.
    ///
    /// # Safety
    /// The context is current, and the stream and the batch's code are of it.
    pub unsafe fn new(context: &Arc<Context>, stream: Handle, batch: &Batch) -> Option<Self> {
        let (api, mut graph) = (context.api.graphs()?, Handle::NULL);
        // SAFETY: the call only writes the handle.
        succeeded(unsafe { api.create(&mut graph, 0) })?;
        let mut made = Self {
            context: context.clone(),
            graph,
            executable: Handle::NULL,
            nodes: Vec::with_capacity(batch.len()),
            batch: batch.clone(),
        };
        for launch in batch.iter() {
            let mut node = Handle::NULL;
            let (earlier, count) = match made.nodes.last() {
                Some(last) => (std::ptr::from_ref(last), 1),
                None => (std::ptr::null(), 0),
            };
            // SAFETY: the earlier node is this graph's, and the driver copies the arguments.
            succeeded(launch.with_node(|launch| unsafe {
                api.add_kernel(&mut node, graph, earlier, count, launch)
            }))?;
            made.nodes.push(node);
        }
        let mut executable = Handle::NULL;
        // SAFETY: the graph is ours alone, and the caller vouches for the stream.
        unsafe {
            succeeded(api.instantiate(&mut executable, graph, 0))?;
            made.executable = executable;
            // A launch would do this too, but a failure there would not say how much has run.
            succeeded(api.upload(executable, stream))?;
        }
        Some(made)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether it can launch what comes next in a batch.
    pub fn fits(&self, batch: &Batch, start: usize) -> bool {
        batch.goes_on_as(start, &self.batch)
    }

    /// Makes it launch that part of a batch, by changing the nodes that differ. If the driver refuses,
    /// the graph is of no more use.
    ///
    /// # Safety
    /// The graph's context is current, and it [`fits`](Self::fits) there.
    pub unsafe fn updated(mut self, batch: &Batch, start: usize) -> Option<Self> {
        let api = self.context.api.graphs()?;
        for (index, &node) in self.nodes.iter().enumerate() {
            let new = batch.get(start + index);
            if !self.batch.get(index).has_arguments_of(&new) {
                // SAFETY: the node is the executable's, and the driver copies the arguments.
                let set = |launch: &_| unsafe { api.set_kernel(self.executable, node, launch) };
                succeeded(new.with_node(set))?;
                self.batch.set(index, &new);
            }
        }
        Some(self)
    }

    /// # Safety
    /// The context is current, the stream is of it, and its latest launches are sound to run.
    pub unsafe fn launch(&self, api: &dyn GraphApi, stream: Handle) -> Status {
        // SAFETY: the caller's promise.
        unsafe { api.launch(self.executable, stream) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let Ok(Some(api)) = self.context.bind().map(|api| api.graphs()) else {
            return;
        };
        // SAFETY: nothing else holds these handles. A failure leaves nothing to be done.
        unsafe {
            if self.executable != Handle::NULL {
                let _ = api.destroy_executable(self.executable);
            }
            let _ = api.destroy(self.graph);
        }
    }
}
