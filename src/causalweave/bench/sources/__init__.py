"""Tables with a known graph: networks, simulated tables and measured ones. `samples` opens and samples any."""
