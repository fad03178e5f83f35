//! The header of an `.npy` file.

use std::io::{self, Read};

use htx_core::Result;
use htx_isolate::Source;
use regex::Regex;

use crate::dtype::Dtype;
use crate::tensor::{Storage, Tensor};

const LONGEST_HEADER: u64 = 1 << 20;

thread_local! {
    static FIELDS: Option<[Regex; 2]> = Regex::new(r"'descr':\s*'([^']*)'").ok().zip(Regex::new(r"'shape':\s*\(([^)]*)\)").ok()).map(Into::into);
}

/// Of a description such as `<f4`. That of a text, `<U8`, must not be taken for safetensors' `U8`.
pub fn dtype(description: &str) -> Dtype {
    let code = description.trim_start_matches(['<', '>', '|', '=']);
    let mut dtype = Dtype::named(&if code.starts_with(['U', 'S']) { format!("text({code})") } else { code.to_owned() });
    dtype.is_big_endian = description.starts_with('>');
    dtype
}

pub struct Header {
    pub bytes: u64,
    dtype: Dtype,
    shape: Vec<u64>,
    is_fortran: bool,
}

impl Header {
    pub fn read(source: &Source, file: &mut impl Read) -> Result<Self> {
        let mut read = || {
            let (mut start, mut text) = ([0; 12], Vec::new());
            file.read_exact(&mut start[..10])?;
            let before = if start[6] == 1 { 10 } else { 12 };
            file.read_exact(&mut start[10..before])?;
            let length = u32::from_le_bytes([start[8], start[9], start[10], start[11]]);
            let bytes = before + file.take(LONGEST_HEADER.min(length.into())).read_to_end(&mut text)?;
            Self::parse(&String::from_utf8_lossy(&text), bytes as u64)
                .filter(|_| text.len() == length as usize)
                .ok_or_else(|| io::Error::other("its header is not NumPy's"))
        };
        read().map_err(|error| source.damaged(error))
    }

    fn parse(text: &str, bytes: u64) -> Option<Self> {
        let [description, shape] = FIELDS.with(|fields| {
            Some(fields.as_ref()?.each_ref().map(|field| Some(field.captures(text)?.get(1)?.as_str())))
        })?;
        let sizes = shape?.split(',').map(|size| size.trim().trim_end_matches('L')).filter(|size| !size.is_empty());
        let shape = sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?;
        Some(Self {
            bytes,
            dtype: dtype(description.unwrap_or("records")),
            shape,
            is_fortran: text.contains("'fortran_order': True"),
        })
    }

    pub fn tensor(self, storage: Storage) -> Tensor {
        Tensor::dense(self.dtype, storage, self.shape, self.is_fortran)
    }
}
