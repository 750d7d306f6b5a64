//! NumPy's .npy files.

use crate::array::{Array, Values};
use anyhow::{Context, Result, bail, ensure};
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, TypeChar, WriterBuilder};
use std::io::Write;

/// Floats keep their precision, except that `float16` becomes `f32`. Integers and booleans become `f64`, as in NumPy.
pub fn parse(bytes: &[u8]) -> Result<Array> {
    // The parser allocates whatever length a header claims to have.
    let header_len = match bytes[6..] {
        [1, _, a, b, ..] => u32::from_le_bytes([a, b, 0, 0]),
        [_, _, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]),
        _ => u32::MAX,
    };
    ensure!(header_len as usize <= bytes.len(), "it ends inside its header");
    let mut data = bytes;
    let header = NpyHeader::from_reader(&mut data).context("its header is not valid")?;
    let DType::Plain(kind) = header.dtype() else { bail!("it holds records, not numbers") };
    let needed = header.shape().iter().try_fold(kind.size_field(), |bytes, &len| bytes.checked_mul(len));
    let needed = needed.with_context(|| format!("its shape {:?} is impossibly large", header.shape()))?;
    let is_number = matches!(
        kind.type_char(),
        TypeChar::Float | TypeChar::Complex | TypeChar::Int | TypeChar::Uint | TypeChar::Bool
    );
    ensure!(is_number, "its type is {kind}, which is not a number");
    ensure!(
        needed <= data.len() as u64,
        "it is cut short: shape {:?} needs {needed} bytes of data, and there are {}",
        header.shape(),
        data.len()
    );

    let shape = header.shape().iter().map(|&len| len as usize).collect();
    let strides = header.strides().iter().map(|&stride| stride as isize).collect();
    let is_half = (kind.type_char(), kind.size_field()) == (TypeChar::Float, 2);
    let file = NpyFile::with_header(header, data);
    let values = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 2) => Values::F32(convert::<ptxfft::f16, _>(file, Into::into)?),
        (TypeChar::Float, 4) => Values::F32(file.into_vec()?),
        (TypeChar::Float, 8) => Values::F64(file.into_vec()?),
        (TypeChar::Complex, 8) => Values::C32(file.into_vec()?),
        (TypeChar::Complex, 16) => Values::C64(file.into_vec()?),
        (TypeChar::Bool, 1) => Values::F64(convert::<bool, _>(file, Into::into)?),
        (TypeChar::Int, 1) => Values::F64(convert::<i8, _>(file, Into::into)?),
        (TypeChar::Int, 2) => Values::F64(convert::<i16, _>(file, Into::into)?),
        (TypeChar::Int, 4) => Values::F64(convert::<i32, _>(file, Into::into)?),
        (TypeChar::Int, 8) => Values::F64(convert(file, |value: i64| value as f64)?),
        (TypeChar::Uint, 1) => Values::F64(convert::<u8, _>(file, Into::into)?),
        (TypeChar::Uint, 2) => Values::F64(convert::<u16, _>(file, Into::into)?),
        (TypeChar::Uint, 4) => Values::F64(convert::<u32, _>(file, Into::into)?),
        (TypeChar::Uint, 8) => Values::F64(convert(file, |value: u64| value as f64)?),
        _ => bail!("its type is {kind}, and the most precise that can be read are float64 and complex128"),
    };
    Ok(Array { shape, strides, values, is_half, sample_rate: None })
}

fn convert<T: Deserialize, U>(file: NpyFile<&[u8]>, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
    file.data()?.map(|value| Ok(convert(value?))).collect()
}

/// Writes a row-major array.
pub fn write<T: AutoSerialize>(file: &mut dyn Write, shape: &[usize], values: Vec<T>) -> Result<()> {
    let shape: Vec<_> = shape.iter().map(|&len| len as u64).collect();
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
    writer.extend(values)?;
    Ok(writer.finish()?)
}
