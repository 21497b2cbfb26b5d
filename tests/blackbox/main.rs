//! Tests of the real binary, from the outside. Only the model is scripted; see `harness`.

mod harness;
