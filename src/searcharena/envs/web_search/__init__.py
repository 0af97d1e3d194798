"""`bfcl-v4-web-search`: multi-hop questions on the web."""
