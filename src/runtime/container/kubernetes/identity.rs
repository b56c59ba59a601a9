//! Which image a name means to the cluster. Only a pod's status tells.

use super::launch::{Launch, Until};
use super::manifest::Manifest;
use super::pod::Pod;
use super::{Kubernetes, manifest};
use crate::error::{Error, Result};
use crate::runtime::ExecutionContext;
use crate::runtime::container::{image, stoppable};
use crate::sys::lock;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long an answer serves other commands. A watch lives on, and must see a new image.
const LIFETIME: Duration = Duration::from_secs(30);

/// When it was learnt, and the id unless no pod could start.
type Answer = Option<(Instant, Option<String>)>;

#[derive(Default)]
pub struct Images(Mutex<BTreeMap<String, Arc<Mutex<Answer>>>>);

impl Images {
    /// Commands that ask at once share one pod, which runs nothing.
    pub fn identify(
        &self,
        backend: &Kubernetes,
        context: &ExecutionContext,
        name: &str,
    ) -> Result<String> {
        if let Some((_, digest)) = name.split_once('@') {
            let architecture = manifest::architecture(context, backend.settings())?;
            return Ok(format!("{digest} {}", architecture.unwrap_or_default()));
        }
        let slot = self.slot(context);
        let mut answer = lock(&slot);
        answer.take_if(|(time, _)| time.elapsed() > LIFETIME);
        let (_, id) = answer.get_or_insert_with(|| {
            let id = ask(backend, context).ok().flatten();
            (Instant::now(), id)
        });
        id.clone().ok_or_else(|| Error::new(format!("no pod of {name} has started")))
    }

    /// What a command's own pod has got is as good an answer.
    pub fn note(&self, context: &ExecutionContext, pod: &Pod) {
        if let Some(id) = pod.image_id()
            && let Ok(mut answer) = self.slot(context).try_lock()
        {
            *answer = Some((Instant::now(), Some(id.into())));
        }
    }

    fn slot(&self, context: &ExecutionContext) -> Arc<Mutex<Answer>> {
        let key = format!("{:?} {:?}", context.runtime.container.image, image::platform(context));
        Arc::clone(lock(&self.0).entry(key).or_default())
    }
}

fn ask(backend: &Kubernetes, context: &ExecutionContext) -> Result<Option<String>> {
    let cluster = &backend.cluster()?;
    let asked = stoppable(&mut context.supervisor(), |stop| {
        let api = cluster.api(Some(stop));
        let architecture = backend.architecture(context, &api)?;
        let manifest = Manifest::fresh(context, backend.settings(), &architecture, 1)?;
        let launch = Launch { backend, cluster, api, context };
        Ok(launch.start_fresh(&manifest, Until::Reported)?.pod.image_id().map(String::from))
    });
    Ok(asked?.ok().flatten())
}
