"""Running files of questions, and comparing methods on them."""
