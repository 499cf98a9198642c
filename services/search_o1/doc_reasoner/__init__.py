"""The document reasoner: Reason-in-Documents."""
