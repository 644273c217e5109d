"""One simple syntax tree for all six languages, so that each rule is written only once."""
