"""The live page: a `state` changes, its `frame` is solved, and the `view` draws that."""
