"""The reasoner: the model that thinks, asks for searches and answers."""
