//! The secret scanner and the Kubernetes auditor.

mod k8s;
mod report;
mod scanner;

pub struct Handlers;

htx_macros::tools!("security");
