"""`graphwalks`: an operation on a long list of edges."""
