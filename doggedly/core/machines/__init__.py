"""State machines: their definition, their step and their verifier."""
