"""For those who check the record: evidence, search, exports, erasure and figures."""
