"""The REST API. It stores jobs and reads traces; the workers do the rest."""
