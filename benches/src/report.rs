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
#[derive(Default, Serialize)]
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
    /// For a convolution, its path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// For a convolution, its workspace, reserve and tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_bytes: Option<usize>,
    /// For a NUFFT, what was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// For a NUFFT, how its points lie.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<String>,
    /// For a NUFFT, our median time to set them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_points_ms: Option<f64>,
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
        let line = |f: &mut fmt::Formatter<'_>, [group, shape, dtype, figures @ ..]: [&str; 9]| {
            writeln!(f, "{group:<14} {shape:<21} {dtype:<5}{}", figures.map(|figure| format!("{figure:>10}")).concat())
        };
        line(f, ["group", "shape", "type", "ours ms", "cuFFT ms", "floor ms", "x cuFFT", "x floor", "error"])?;
        let ratio = |row: &Row| row.peer_ms.map(|peer_ms| peer_ms / row.ours_ms);
        for rows in self.rows.chunk_by(|a, b| a.group == b.group) {
            for row in rows {
                let shape = row.shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x");
                let [ours, peer, floor] = [Some(row.ours_ms), row.peer_ms, Some(row.floor_ms)]
                    .map(|ms| ms.map_or("-".into(), |ms| format!("{ms:.4}")));
                let points = row
                    .layout
                    .as_ref()
                    .zip(row.set_points_ms)
                    .map(|(layout, ms)| format!("  {layout}, set in {ms:.3} ms"));
                let error = format!("{:>10.1e}{}", row.error, points.unwrap_or_default());
                let [gain, distance] = [ratio(row), Some(row.ours_ms / row.floor_ms)]
                    .map(|ratio| ratio.map_or("-".into(), |ratio| format!("{ratio:.3}")));
                line(f, [&row.group, &shape, &row.dtype, &ours, &peer, &floor, &gain, &distance, &error])?;
            }
            if let Some(ratios) = rows.iter().map(ratio).collect::<Option<Vec<_>>>() {
                let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
                let least = ratios.into_iter().fold(f64::INFINITY, f64::min);
                writeln!(f, "{:<14} geometric mean {mean:.3}, least {least:.3}", rows[0].group)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
