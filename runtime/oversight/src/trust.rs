//! What awaits a person's trust.

use std::sync::Arc;

use htx_core::declared::Environment;
use htx_core::secrets::{self, Rules};
use htx_core::sources::Sources;
use htx_core::{Code, Engine, Result, Settings, digest};

/// It holds the configuration as it was read, so that accepting it cannot accept a later edit.
pub struct Review {
    settings: Arc<Settings>,
    needs: Vec<String>,
}

impl Review {
    pub fn of(engine: &Engine) -> Result<Self> {
        let (settings, trust, mut needs) = (engine.settings(), engine.store.trust(&engine.project), Vec::new());
        if let Some(problem) = settings.problems().into_iter().find(|problem| problem.code != Code::NotInProfile) {
            return Err(problem.clone());
        }
        let is_set_up = Environment::load(&mut Sources::new(&engine.project))?.active_profile.is_some();
        let by_render =
            is_set_up.then(|| htx_setup::render::inspect(&mut Sources::new(&engine.project), &engine.catalog));
        for need in by_render.transpose()?.into_iter().flatten().chain(htx_exec::gaps::needs_trust(&settings)?) {
            needs.extend((!trust.is_pinned(&need)?).then_some(need));
        }
        Ok(Self { settings, needs })
    }

    pub fn awaiting(&self) -> Vec<String> {
        let masked = |reason: &String| secrets::redact(reason, Rules::KnownFormats).into_owned();
        self.settings.awaiting_trust().iter().chain(&self.needs).map(masked).collect()
    }

    /// Equal for two reviews of the same.
    pub fn digest(&self) -> String {
        digest(
            serde_json::json!([&self.needs, Vec::from_iter(self.settings.loosenings.iter().map(|one| &one.content))])
                .to_string(),
        )
    }

    pub fn accept(&self, engine: &Engine) -> Result<()> {
        let trust = engine.store.trust(&engine.project);
        self.needs.iter().try_for_each(|need| trust.pin(need))?;
        self.settings.loosenings.iter().try_for_each(|loosening| trust.accept(loosening.subject, &loosening.content))
    }
}
