//! Finds where the two ways of each branch meet again: its immediate post-dominator.

use crate::parse::{Instruction, Op};

/// Fills in every [`Instruction::join`]; `code.len()` stands for the function's return. Paths that end in a trap do
/// not count.
pub fn find_joins(code: &mut [Instruction]) {
    let exit = code.len();
    let successors = |index: usize| match (code[index].op, code[index].guard) {
        (Op::Trap, _) => [None, None],
        (Op::Return, _) => [Some(exit), None],
        (Op::Branch, guard) => [Some(code[index].target), guard.map(|_| index + 1)],
        _ => [Some(index + 1), None],
    };
    let mut predecessors = vec![Vec::new(); exit + 1];
    for index in 0..exit {
        successors(index).into_iter().flatten().for_each(|next| predecessors[next].push(index));
    }

    // Cooper, Harvey and Kennedy's iteration, on the reversed graph.
    let mut postorder = Vec::new();
    let mut rank = vec![0; exit + 1];
    let mut seen = vec![false; exit + 1];
    let mut stack = vec![exit];
    while let Some(&node) = stack.last() {
        match predecessors[node].pop() {
            Some(previous) if !std::mem::replace(&mut seen[previous], true) => stack.push(previous),
            Some(_) => {}
            None => {
                rank[node] = postorder.len();
                postorder.extend(stack.pop());
            }
        }
    }
    const UNKNOWN: usize = usize::MAX;
    let mut joins = vec![UNKNOWN; exit + 1];
    joins[exit] = exit;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &node in postorder.iter().rev().skip(1) {
            let known = successors(node).into_iter().flatten().filter(|&next| joins[next] != UNKNOWN);
            let join = known.reduce(|mut a, mut b| {
                while a != b {
                    if rank[a] < rank[b] { a = joins[a] } else { b = joins[b] }
                }
                a
            });
            changed |= std::mem::replace(&mut joins[node], join.unwrap_or(UNKNOWN)) != joins[node];
        }
    }
    for (instruction, join) in code.iter_mut().zip(joins) {
        instruction.join = join.min(exit);
    }
}
