//! How an inputs file spells a word. In any array, a string of hex digits gives raw bits.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{F64Deserializer, I64Deserializer, StrDeserializer, U64Deserializer};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Unexpected, Visitor};
use serde::{Serialize, Serializer};

/// Whether a word of unknown type is more likely a float than an integer.
pub fn looks_like_float(word: u32) -> bool {
    (1e-10..1e10).contains(&f32::from_bits(word).abs())
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
    Bits(u64),
}

/// Reads a number, and gives its bits if `1` accepts it as what `0` describes.
struct NumberVisitor(&'static str, fn(Number) -> Option<u64>);

impl NumberVisitor {
    fn accept<E: de::Error>(self, number: Option<Number>, seen: Unexpected) -> Result<u64, E> {
        number.and_then(self.1).ok_or_else(|| E::invalid_value(seen, &self))
    }
}

impl Visitor<'_> for NumberVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u64, E> {
        self.accept(Some(Number::Integer(number.into())), Unexpected::Unsigned(number))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u64, E> {
        self.accept(Some(Number::Integer(number.into())), Unexpected::Signed(number))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<u64, E> {
        self.accept(Some(Number::Float(number)), Unexpected::Float(number))
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<u64, E> {
        self.accept(Some(Number::Integer(truth.into())), Unexpected::Bool(truth))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Number::Bits),
            None => text.parse().ok().map(Number::Float),
        };
        self.accept(number, Unexpected::Str(text))
    }
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident($bits:ty) $expected:literal { $($pattern:pat => $value:expr,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name(pub $bits);

        impl From<$name> for $bits {
            fn from(number: $name) -> Self {
                number.0
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let bits = |number| -> Option<u64> {
                    let bits: $bits = match number {
                        Number::Bits(bits) => bits.try_into().ok()?,
                        $($pattern => $value?,)*
                    };
                    Some(bits.into())
                };
                deserializer.deserialize_any(NumberVisitor($expected, bits)).map(|bits| Self(bits as $bits))
            }
        }
    )*};
}

numbers! {
    Unsigned(u32) "an unsigned 32-bit integer" {
        Number::Integer(number) => u32::try_from(number).ok(),
        Number::Float(_) => None,
    }
    Signed(u32) "a signed 32-bit integer" {
        Number::Integer(number) => i32::try_from(number).ok().map(i32::cast_unsigned),
        Number::Float(_) => None,
    }
    Float(u32) "a number, \"nan\", \"inf\" or \"-inf\"" {
        Number::Integer(number) => Some((number as f32).to_bits()),
        Number::Float(number) => Some((number as f32).to_bits()),
    }
    /// A specialisation constant: an integer or a boolean, or with a decimal point a 32-bit float.
    Bits(u64) "a number or a boolean" {
        Number::Integer(number) => Some(number as u64),
        Number::Float(number) => Some(u64::from((number as f32).to_bits())),
    }
}

impl Serialize for Float {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 == 0 || looks_like_float(self.0) {
            true => serializer.serialize_f32(f32::from_bits(self.0)),
            false => serializer.collect_str(&format_args!("{:#x}", self.0)),
        }
    }
}

/// The components of one vertex or pixel: a number, or an array in which `null` leaves one out.
pub struct Row<T>(Vec<Option<T>>);

impl<T: Into<u32>> Row<T> {
    pub fn words(self) -> Vec<Option<u32>> {
        self.0.into_iter().map(|number| number.map(Into::into)).collect()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Row<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RowVisitor(PhantomData)).map(Self)
    }
}

struct RowVisitor<T>(PhantomData<T>);

macro_rules! single {
    ($($visit:ident $ty:ty, $reader:ident;)*) => {$(
        fn $visit<E: de::Error>(self, number: $ty) -> Result<Self::Value, E> {
            Ok(vec![Some(T::deserialize($reader::<E>::new(number))?)])
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for RowVisitor<T> {
    type Value = Vec<Option<T>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number or an array of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| seq.next_element().transpose()).collect()
    }

    single! {
        visit_u64 u64, U64Deserializer;
        visit_i64 i64, I64Deserializer;
        visit_f64 f64, F64Deserializer;
        visit_str &str, StrDeserializer;
    }
}
