//! `ptxfft query`.

use crate::folder::Folder;

#[test]
fn json_is_a_list_of_the_best_all_or_none() {
    let folder = Folder::new();
    let list = |arguments: &str| -> Vec<serde_json::Value> {
        serde_json::from_str(&folder.succeed(&format!("query --sm 90 --json {arguments}"))).unwrap()
    };
    let (best, all) = (list("--size 1024"), list("--size 1024 --all"));
    assert!(best.len() == 1 && best[0] == all[0] && all.iter().any(|entry| entry["elements_per_thread"] == 32));
    assert_eq!(list("--size 400 --kind c2r --real-mode folded --shared-layout padded-split")[0]["execution_size"], 200);
    assert!(
        list("--size 1009")[0]["workspace_size"].as_u64() > Some(0)
            && list("--size 1009 --execution thread").is_empty()
    );
    assert!(folder.succeed("query --size 1009").contains("Bluestein"));
    assert_eq!(folder.run("query --size 8 --sm 70").0, 2);
}
