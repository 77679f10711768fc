//! Every repair against real API servers.

fn main() {}
