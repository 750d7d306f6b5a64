//! `ptxfft tune`, and the file that it keeps.

use crate::folder::Folder;
use std::fs;

fn entries(folder: &Folder) -> Vec<serde_json::Value> {
    let file: serde_json::Value = serde_json::from_slice(&fs::read(folder.path("tuning.json")).unwrap()).unwrap();
    file["entries"].as_array().unwrap().clone()
}

#[test]
fn processes_that_tune_at_once_lose_nothing() {
    let folder = &Folder::new();
    std::thread::scope(|scope| {
        for len in [20, 30, 40, 50, 60, 60] {
            scope.spawn(move || assert!(folder.succeed(&format!("tune 8,{len}")).contains("kept in")));
        }
    });
    assert_eq!(entries(folder).len(), 5);
}

/// The file has a plan that the cost model would not choose, and an entry for kernels of another version.
#[test]
fn a_file_of_format_1_is_used_and_stays_whole() {
    let (folder, text) = (Folder::new(), include_str!("tuning-format-1.json"));
    let untuned = folder.succeed("plan 16,360 --device cpu");
    fs::write(folder.path("tuning.json"), text).unwrap();
    let (before, tuned) = (entries(&folder), folder.succeed("plan 16,360 --kind ifft --device cpu"));
    assert!(tuned.contains("steps 6 6 10") && !untuned.contains("steps 6 6 10"), "{tuned}");
    folder.succeed("tune 4,12 --device cpu");
    assert!(before.len() == 2 && entries(&folder).starts_with(&before));

    fs::write(folder.path("tuning.json"), text.replace("[6,6,10]", "[6,6,99]")).unwrap();
    let edited = folder.succeed("plan 16,360 --device cpu");
    assert!(
        edited.contains("has a damaged entry") && edited.starts_with(untuned.split("device:").next().unwrap()),
        "{edited}"
    );
}

#[test]
fn a_damaged_or_newer_file_gets_a_warning_and_is_left_alone() {
    let folder = Folder::new();
    for (text, words) in [("{\"format\": 1, \"entr", "is damaged"), ("{\"format\": 2, \"entries\": 7}", "has format 2")]
    {
        fs::write(folder.path("tuning.json"), text).unwrap();
        let (planned, tuned) = (folder.succeed("plan 4,12"), folder.succeed("tune 4,12"));
        assert!(planned.contains(words) && tuned.contains(words) && tuned.contains("not kept"), "{planned}{tuned}");
        assert_eq!(fs::read_to_string(folder.path("tuning.json")).unwrap(), text);
    }
}
