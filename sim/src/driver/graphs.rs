//! Graphs that are one chain of launches.

use super::{Driver, Handle};
use crate::error::{Error, HandleKind};
use crate::exec::Shape;

#[derive(Clone, Debug)]
pub struct Node {
    function: Handle,
    shape: Shape,
    /// The bytes of each parameter.
    arguments: Vec<Vec<u8>>,
}

impl Driver {
    /// `cuGraphCreate`.
    pub fn create_graph(&mut self) -> Result<Handle, Error> {
        let device = self.current_device()?;
        Ok(self.objects.graphs.insert(device, Vec::new()))
    }

    /// `cuGraphAddKernelNode`. `argument` is as for [`Self::launch`].
    pub fn add_node(
        &mut self,
        graph: Handle,
        after: &[Handle],
        (function, shape): (Handle, Shape),
        mut argument: impl FnMut(usize, &mut [u8]) -> Result<(), Error>,
    ) -> Result<Handle, Error> {
        let device = self.current_device()?;
        let parameters = &self.objects.functions.get(device, function)?.kernel.parameters;
        let mut arguments: Vec<Vec<u8>> = parameters.iter().map(|range| vec![0; range.len()]).collect();
        arguments.iter_mut().enumerate().try_for_each(|(index, bytes)| argument(index, bytes))?;
        let nodes = self.objects.graphs.get(device, graph)?;
        let latest = (!nodes.is_empty()).then(|| Handle::numbered(HandleKind::Node, nodes.len()));
        if after != latest.as_slice() {
            return Err(Error::BadArgument("the simulator takes only nodes that follow the latest of their graph"));
        }
        nodes.push(Node { function, shape, arguments });
        Ok(Handle::numbered(HandleKind::Node, nodes.len()))
    }

    /// `cuGraphInstantiateWithFlags`.
    pub fn instantiate(&mut self, graph: Handle) -> Result<Handle, Error> {
        let device = self.current_device()?;
        let nodes = self.objects.graphs.get(device, graph)?.clone();
        Ok(self.objects.ready_graphs.insert(device, nodes))
    }

    /// `cuGraphLaunch`.
    pub fn launch_graph(&mut self, ready: Handle, stream: Handle) -> Result<(), Error> {
        let device = self.current_device()?;
        for Node { function, shape, arguments } in self.objects.ready_graphs.get(device, ready)?.clone() {
            let argument = |index: usize, parameter: &mut [u8]| {
                parameter.copy_from_slice(&arguments[index]);
                Ok(())
            };
            self.on_stream(stream, |driver| driver.launch_as(true, function, shape, argument).map(drop))?;
        }
        Ok(())
    }

    pub(crate) fn destroy_graph(&mut self, graph: Handle) -> Result<(), Error> {
        self.objects.graphs.remove(graph).map(drop)
    }

    pub(crate) fn destroy_ready_graph(&mut self, ready: Handle) -> Result<(), Error> {
        self.objects.ready_graphs.remove(ready).map(drop)
    }
}
