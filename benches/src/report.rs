//! The results, as a table or as JSON.

use serde::Serialize;
use std::fmt;

/// A whole run.
#[derive(Serialize)]
pub struct Report {
    /// The GPU's name.
    pub device: String,
    /// The cases, group by group.
    pub rows: Vec<Row>,
}

/// One case.
#[derive(Serialize)]
pub struct Row {
    /// As in the file of cases.
    pub group: String,
    /// As in the file of cases.
    pub shape: Vec<usize>,
    /// As in the file of cases.
    pub dtype: String,
    /// Our median time.
    pub ours_ms: f64,
    /// The peer's, if it ran.
    pub peer_ms: Option<f64>,
    /// The time of a copy of the same bytes.
    pub floor_ms: f64,
    /// Our relative L2 error against `f64`.
    pub error: f64,
}

impl Row {
    fn ratio(&self) -> f64 {
        self.peer_ms.unwrap_or(f64::NAN) / self.ours_ms
    }
}

impl Report {
    /// The report as one line of JSON.
    pub fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.device)?;
        writeln!(
            f,
            "{:<14} {:<14} {:>9} {:>9} {:>9} {:>8} {:>8}",
            "group", "shape", "ours ms", "cuFFT ms", "floor ms", "x cuFFT", "error"
        )?;
        for rows in self.rows.chunk_by(|a, b| a.group == b.group) {
            for row @ Row { group, ours_ms, floor_ms, error, .. } in rows {
                let shape = row.shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
                let (peer_ms, ratio) = (row.peer_ms.unwrap_or(f64::NAN), row.ratio());
                writeln!(
                    f,
                    "{group:<14} {shape:<14} {ours_ms:>9.4} {peer_ms:>9.4} {floor_ms:>9.4} {ratio:>8.3} {error:>8.1e}"
                )?;
            }
            let mean = (rows.iter().map(|row| row.ratio().ln()).sum::<f64>() / rows.len() as f64).exp();
            let least = rows.iter().map(Row::ratio).fold(f64::INFINITY, f64::min);
            writeln!(f, "{:<14} geometric mean {mean:.3}, least {least:.3}\n", rows[0].group)?;
        }
        Ok(())
    }
}
