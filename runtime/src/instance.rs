//! A region together with all its kernels.

use crate::kernels::Versions;
use crate::region::Region;
use crate::tree::Tree;

#[derive(Debug)]
pub(crate) struct Instance {
    pub(crate) region: Region,
    /// Of the region as one program.
    pub(crate) whole: Versions,
    pub(crate) tree: Option<Tree>,
}

impl Instance {
    pub(crate) fn new(region: Region) -> Self {
        Self { whole: Versions::new(region.unit(None)), tree: Tree::new(&region), region }
    }
}
