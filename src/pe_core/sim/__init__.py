"""The batched simulator, its back ends, and the interfaces that other libraries know."""
