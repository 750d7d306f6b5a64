//! Convolutions too large to check whole, checked at sampled elements. They need a large GPU.

use fft_check::{ConvBuffers, ConvCase, ConvVisitor, Operands, Precision, Sample, in_parallel, poison};
use fft_tests::{gpu_or_skip, skip};
use ptxfft::{Buffer, Conv, ConvPath, Device, Error, Result, Scalar};

/// A buffer of `len` elements that holds `values` over and over.
fn repeated<T: Sample>(device: &Device, values: &[T], len: usize) -> Result<Buffer<T>> {
    let mut buffer = device.zeros(len)?;
    for start in (0..len).step_by(values.len().max(1)) {
        let count = values.len().min(len - start);
        buffer.slice_mut(start..start + count)?.copy_from(&values[..count])?;
    }
    Ok(buffer)
}

struct Check<'a>(&'a Device, &'a ConvCase);

impl ConvVisitor for Check<'_> {
    type Output = Result<()>;

    fn visit<T: Sample + Scalar>(self, conv: Conv<T>) -> Result<()> {
        let Self(device, case) = self;
        let (plan, operands, [inputs, outputs]) =
            (conv.plan(device)?, Operands::<T>::random(case, 17_000_001), case.buffer_sizes());
        let nans = vec![poison(); 1 << 24];
        let mut buffers = ConvBuffers {
            offsets: None,
            operands: operands
                .0
                .iter()
                .zip(inputs)
                .map(|(values, len)| repeated(device, values, len))
                .collect::<Result<_>>()?,
            results: outputs.iter().map(|&len| repeated(device, &nans, len)).collect::<Result<_>>()?,
        };
        buffers.run(case, &plan, &mut plan.stream()?, None).unwrap();
        let error = buffers
            .error(case, &operands.all_wanted(case, 10_000_000))
            .unwrap_or_else(|error| panic!("{error}\n{plan}"));
        println!("{error:.2e}: {}", plan.to_string().lines().next().unwrap());
        Ok(())
    }
}

#[test]
fn huge_convolutions() {
    let Some(device) = gpu_or_skip("huge_convolutions") else { return };
    let wide = |taps, path| ConvCase {
        precision: Precision::Bf16,
        path: Some(path),
        ..ConvCase::new([1, 2100, 1 << 20, taps])
    };
    let cases = [
        ConvCase { backward: true, ..ConvCase::new([1, 1, 1 << 24, 1 << 24]) },
        ConvCase { precision: Precision::F64, ..ConvCase::new([1, 2, (1 << 24) + 43, 1 << 24]) },
        wide(7, ConvPath::Direct),
        ConvCase { backward: true, ..wide(1000, ConvPath::Medium) },
    ];
    for (case, outcome) in cases.iter().zip(in_parallel(&cases, |case| case.visit(Check(&device, case)))) {
        match outcome {
            Err(error @ Error::OutOfMemory { .. }) => skip(&format!("huge_convolutions {case:?}"), &error.to_string()),
            outcome => outcome.unwrap(),
        }
    }
}
