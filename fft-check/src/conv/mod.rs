//! The checker for convolutions.

mod case;
mod mixed;
mod reference;
mod run;

pub use case::{ConvCase, ConvVisitor, random_conv_case, random_model_case};
pub use reference::{Dot, Operands, Wanted};
pub use run::ConvBuffers;
