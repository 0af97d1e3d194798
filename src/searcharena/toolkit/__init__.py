"""The parts that environments are composed from: the bounded context, shared settings and tools."""
