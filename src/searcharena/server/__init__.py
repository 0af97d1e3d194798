"""`search-rl` over OpenEnv's protocol: the server, its playground and its client."""
