//! Describing and showing images.

mod decode;
mod measurements;
mod show;

use htx_core::{Call, Failure, Reply, Result};
use htx_isolate::{Answer, Job, Source};
use serde::{Deserialize, Serialize};
pub use show::{LONGEST_SIDE, fitted};

pub struct Handlers;

htx_macros::tools!("images");

#[derive(Serialize, Deserialize)]
pub enum ImageJob {
    Info(Source),
    Read { source: Source, crop: Option<[u32; 4]>, longest_side: usize },
}

impl Job for ImageJob {
    const NAME: &str = "image";

    fn parse(self, _: usize) -> Result<Answer> {
        match self {
            Self::Info(source) => decode::describe(&source),
            Self::Read { source, crop, longest_side } => show::show(&source, crop, longest_side),
        }
    }
}

pub fn crop(given: &[String]) -> Result<Option<[u32; 4]>> {
    let numbers: Option<Vec<u32>> = given.iter().map(|number| number.trim().parse().ok()).collect();
    let wrong = || Failure::invalid("`crop` is four whole numbers: left, top, width and height.");
    (!given.is_empty()).then(|| numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(wrong)).transpose()
}

impl ImageInfo for Handlers {
    fn run(call: &Call<'_>, input: ImageInfoInput) -> Result<Reply<ImageInfoOutput>> {
        Ok(ImageJob::Info((&input.path).into()).run(call)?.map(|image| ImageInfoOutput { image }))
    }
}

impl ImageRead for Handlers {
    fn run(call: &Call<'_>, input: ImageReadInput) -> Result<Reply<ImageReadOutput>> {
        let job =
            ImageJob::Read { source: (&input.path).into(), crop: crop(&input.crop)?, longest_side: input.max_side };
        Ok(job.run(call)?.map(|image| ImageReadOutput { image }))
    }
}
