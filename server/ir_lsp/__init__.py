"""The TVMScript language server and its command line."""
