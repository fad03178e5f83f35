//! `git.rm`.

use htx_core::text::counted;
use htx_core::{Call, Reply, Result};

use crate::repository::{Repository, is_in_scope};
use crate::{Handlers, Rm, RmInput, RmOutput};

impl Rm for Handlers {
    fn run(call: &Call<'_>, input: RmInput) -> Result<Reply<RmOutput>> {
        let (repository, policy) = (Repository::of(call)?, call.policy()?);
        let tracked = repository.read(|reader| reader.tracked())?;
        let (mut paths, mut warnings) = (Vec::new(), Vec::new());
        for named in repository.named(&input.files, &tracked)? {
            let scope = repository.scope(std::slice::from_ref(&named))?;
            let before = paths.len();
            paths.extend(
                tracked
                    .iter()
                    .filter(|path| is_in_scope(path, &scope) && policy.may_scan(&repository.checkout.join(path))),
            );
            warnings.extend((paths.len() == before).then(|| format!("Git does not track `{}`.", named.shown())));
        }
        paths.sort();
        paths.dedup();
        if !paths.is_empty() {
            call.authorize_command(&["git", "rm", "--cached"])?;
            let list: String = paths.iter().map(|path| format!("{path}\0")).collect();
            repository
                .git(&["rm", "--cached", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], &list)
                .map_err(|failure| {
                    let message =
                        failure.message.replace("(use -f to force removal)", "Commit or unstage that content first.");
                    htx_core::Failure { message, ..failure }
                })?;
        }
        let untracked: Vec<_> = paths.iter().map(|path| repository.shown(path)).collect();
        let summary = format!(
            "{} no longer tracked, and still on disk. Commit that to finish.",
            counted(untracked.len(), "file")
        );
        Ok(Reply::new(summary, RmOutput { untracked: untracked.clone() })
            .with_body(untracked.join("\n"))
            .with_warnings(warnings))
    }
}
