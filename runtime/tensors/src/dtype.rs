//! The types of elements. An element travels as its bits.

use half::{bf16, f16};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Brain,
    Complex,
    /// Eight bits, with this many of mantissa. The `fnuz` kinds have no negative zero, and a bias that is one higher.
    Tiny {
        mantissa: u32,
        is_fnuz: bool,
    },
    /// Only listed.
    Opaque,
}

#[derive(Clone, PartialEq)]
pub struct Dtype {
    pub name: String,
    pub bytes: usize,
    pub is_big_endian: bool,
    /// The sign bits that a negated or conjugated view flips.
    flipped: u64,
    kind: Kind,
}

/// Our name, and then those of safetensors, NumPy and PyTorch's storages.
const KNOWN: [(&str, usize, Kind); 23] = [
    ("bool BOOL b1 BoolStorage", 1, Kind::Bool),
    ("int8 I8 i1 CharStorage", 1, Kind::Signed),
    ("int16 I16 i2 ShortStorage", 2, Kind::Signed),
    ("int32 I32 i4 IntStorage", 4, Kind::Signed),
    ("int64 I64 i8 LongStorage", 8, Kind::Signed),
    ("uint8 U8 u1 ByteStorage UntypedStorage", 1, Kind::Unsigned),
    ("uint16 U16 u2", 2, Kind::Unsigned),
    ("uint32 U32 u4", 4, Kind::Unsigned),
    ("uint64 U64 u8", 8, Kind::Unsigned),
    ("float16 F16 f2 HalfStorage", 2, Kind::Float),
    ("float32 F32 f4 FloatStorage", 4, Kind::Float),
    ("float64 F64 f8 DoubleStorage", 8, Kind::Float),
    ("bfloat16 BF16 BFloat16Storage", 2, Kind::Brain),
    ("float8_e4m3fn F8_E4M3", 1, Kind::Tiny { mantissa: 3, is_fnuz: false }),
    ("float8_e5m2 F8_E5M2", 1, Kind::Tiny { mantissa: 2, is_fnuz: false }),
    ("float8_e4m3fnuz F8_E4M3FNUZ", 1, Kind::Tiny { mantissa: 3, is_fnuz: true }),
    ("float8_e5m2fnuz F8_E5M2FNUZ", 1, Kind::Tiny { mantissa: 2, is_fnuz: true }),
    ("complex64 C64 c8 ComplexFloatStorage", 8, Kind::Complex),
    ("complex128 c16 ComplexDoubleStorage", 16, Kind::Opaque),
    ("qint8 QInt8Storage", 1, Kind::Signed),
    ("quint8 QUInt8Storage", 1, Kind::Unsigned),
    ("qint32 QInt32Storage", 4, Kind::Signed),
    ("object O O8", 0, Kind::Opaque),
];

fn tiny(bits: u64, mantissa: u32, is_fnuz: bool) -> f64 {
    let (exponent, fraction) =
        (((bits & 0x7f) >> mantissa) as i32, (bits & ((1 << mantissa) - 1)) as f64 / f64::from(1 << mantissa));
    let bias = (1 << (6 - mantissa)) - 1 + i32::from(is_fnuz);
    let size = match (is_fnuz, mantissa, bits & 0x7f) {
        (true, ..) if bits == 0x80 => f64::NAN,
        (false, 3, 0x7f) | (false, 2, 0x7d..) => f64::NAN,
        (false, 2, 0x7c) => f64::INFINITY,
        _ if exponent == 0 => fraction * 2_f64.powi(1 - bias),
        _ => (1.0 + fraction) * 2_f64.powi(exponent - bias),
    };
    if bits & 0x80 == 0 { size } else { -size }
}

fn parts(bits: u64) -> (f32, f32) {
    (f32::from_bits(bits as u32), f32::from_bits((bits >> 32) as u32))
}

impl Dtype {
    pub fn named(name: &str) -> Self {
        let known = KNOWN.iter().find(|(names, ..)| names.split(' ').any(|own| own == name));
        let (name, bytes, kind) = known.map_or((name, 0, Kind::Opaque), |(names, bytes, kind)| {
            (names.split(' ').next().unwrap_or(name), *bytes, *kind)
        });
        Self { name: name.to_owned(), bytes, is_big_endian: false, flipped: 0, kind }
    }

    pub fn flip(&mut self, is_negated: bool, is_conjugated: bool) {
        self.flipped = match self.kind {
            Kind::Complex => u64::from(is_negated) << 31 | u64::from(is_negated != is_conjugated) << 63,
            Kind::Float | Kind::Brain => u64::from(is_negated) << (8 * self.bytes - 1),
            _ => 0,
        };
    }

    pub fn has_numbers(&self) -> bool {
        self.kind != Kind::Opaque
    }

    pub fn bits(&self, element: &[u8]) -> u64 {
        let bits = match *element {
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => element.first().copied().unwrap_or(0).into(),
        };
        self.flipped
            ^ match (self.is_big_endian, self.kind) {
                (false, _) => bits,
                (_, Kind::Complex) => bits.swap_bytes().rotate_left(32),
                _ => bits.swap_bytes() >> (64 - 8 * self.bytes),
            }
    }

    fn signed(&self, bits: u64) -> i64 {
        (bits << (64 - 8 * self.bytes)) as i64 >> (64 - 8 * self.bytes)
    }

    /// Of a complex number, its magnitude.
    pub fn number(&self, bits: u64) -> f64 {
        match (self.kind, self.bytes) {
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, 2) => f16::from_bits(bits as u16).into(),
            (Kind::Float, _) => f64::from_bits(bits),
            (Kind::Brain, _) => bf16::from_bits(bits as u16).into(),
            (Kind::Tiny { mantissa, is_fnuz }, _) => tiny(bits, mantissa, is_fnuz),
            (Kind::Complex, _) => f64::from(parts(bits).0).hypot(parts(bits).1.into()),
            (Kind::Signed, _) => self.signed(bits) as f64,
            (Kind::Unsigned | Kind::Bool | Kind::Opaque, _) => bits as f64,
        }
    }

    /// Whether it is of integers, which a float cannot always hold.
    pub fn exact(&self, bits: u64) -> Option<i128> {
        match self.kind {
            Kind::Signed => Some(self.signed(bits).into()),
            Kind::Unsigned => Some(bits.into()),
            _ => None,
        }
    }

    pub fn is_complex(&self) -> bool {
        self.kind == Kind::Complex
    }

    /// The shortest text that gives the element back.
    pub fn spell(&self, bits: u64) -> String {
        match (self.exact(bits), self.kind) {
            (Some(integer), _) => integer.to_string(),
            (_, Kind::Bool) => (bits != 0).to_string(),
            (_, Kind::Complex) => format!("{:?}{:+?}j", parts(bits).0, parts(bits).1),
            _ if self.bytes == 8 => format!("{:?}", self.number(bits)),
            _ => format!("{:?}", self.number(bits) as f32),
        }
    }
}
