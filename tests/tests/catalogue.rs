//! What the catalogue offers. `examples/tests/entries.rs` launches its entries.

use ptxfft::catalogue::*;

fn traits(query: Query) -> Vec<Traits> {
    query.all_implementations().iter().map(Implementation::traits).collect()
}

#[test]
fn a_length_offers_every_sensible_share_and_layout() {
    let all = traits(Query::new(1024, 90));
    for (elements, layout) in
        [8, 16, 32].into_iter().zip([SharedLayout::Padded, SharedLayout::Swizzled, SharedLayout::PaddedSplit])
    {
        assert!(
            all.iter().any(|entry| entry.elements_per_thread == elements && entry.shared_memory_layout == Some(layout))
        );
    }
    assert!(all.iter().all(|entry| entry.suggested_elements_per_thread == all[0].elements_per_thread && entry.workspace_size == 0));
    assert_eq!(all[0].back_end.least_elements_per_thread, 2);
    let shared = |layout| {
        traits(Query::new(1024, 90).elements_per_thread(16).ffts_per_block(3).shared_layout(layout))[0]
            .shared_memory_size
    };
    assert_eq!([SharedLayout::Swizzled, SharedLayout::SwizzledSplit].map(shared), [3 * 8192, 3 * 4096]);
}

#[test]
fn only_a_block_in_normal_mode_falls_back_to_bluestein() {
    let (query, real) = (Query::new(1009, 90), Query::new(2018, 90).kind(Kind::R2c));
    for entry in [query, real].map(|query| query.query().unwrap().traits()) {
        assert!(
            entry.algorithm == Algorithm::Bluestein
                && entry.workspace_size > 0
                && entry.execution_size >= 2 * entry.size - 1
        );
    }
    assert_eq!(query.resolve().unwrap().size, 2048);
    assert!(query.execution(Execution::Thread).query().is_none() && real.real_mode(RealMode::Folded).query().is_none());
    let thread = Query::new(61, 90).execution(Execution::Thread).query().unwrap().traits();
    assert_eq!(
        (thread.ffts_per_block, thread.block_dim, thread.stride, thread.storage_size, thread.shared_memory_size),
        (0, None, 1, 61, 0)
    );
    let folded = Query::new(512, 80)
        .kind(Kind::C2r)
        .real_mode(RealMode::Folded)
        .elements_per_thread(8)
        .query()
        .unwrap()
        .traits();
    assert_eq!(
        (folded.execution_size, folded.input_elements_per_thread, folded.output_elements_per_thread),
        (256, 9, 8)
    );
    assert_eq!(
        (folded.back_end.kind, folded.back_end.direction, folded.back_end.sm),
        (Kind::C2c, Direction::Inverse, 80)
    );
}

#[test]
fn every_length_that_a_block_can_hold_has_entries_within_the_gpus_limits() {
    for (size, sm) in (1..200).chain((200..=4096).step_by(61)).zip([75, 80, 86, 90].into_iter().cycle()) {
        let (profile, all) = (ptxfft::Profile::for_sm(sm).unwrap(), traits(Query::new(size, sm)));
        assert!(!all.is_empty(), "{size}");
        for entry in all {
            assert_eq!(entry.block_dim, Some([entry.stride as u32, entry.ffts_per_block as u32, 1]));
            assert!(
                profile.active_blocks((entry.stride * entry.ffts_per_block) as u32, 0, entry.shared_memory_size) > 0
            );
            assert!(
                entry.storage_size * entry.stride >= size
                    && entry.elements_per_thread * entry.stride == entry.execution_size
            );
        }
    }
}

#[test]
fn what_cannot_be_has_no_match() {
    let query = Query::new(255, 90);
    for query in [
        Query::new(0, 90),
        Query::new(usize::MAX, 90),
        Query::new(65536, 90),
        Query::new(32768, 75),
        Query::new(64, 70),
        query.kind(Kind::R2c).direction(Direction::Inverse),
        query.kind(Kind::R2c).real_mode(RealMode::Folded),
        query.kind(Kind::C2r).real_layout(RealLayout::Packed),
        query.real_layout(RealLayout::Full),
        query.elements_per_thread(0),
        query.ffts_per_block(0),
        query.ffts_per_block(usize::MAX),
        query.block_dim([0; 3]),
        query.block_dim([u32::MAX; 3]).thread_layout(ThreadLayout::Linearised),
        query.block_dim([15, 2, 1]).ffts_per_block(3),
    ] {
        assert!(query.query().is_none() && query.resolve().is_none(), "{query:?}");
    }
}
