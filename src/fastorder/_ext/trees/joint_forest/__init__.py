"""Growing the joint forest's regression trees, and reading their leaves."""
