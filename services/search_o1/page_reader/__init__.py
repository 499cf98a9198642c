"""The page reader: fetches the pages of a search, and chooses the passages that the model is shown."""
