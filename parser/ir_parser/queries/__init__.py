"""All that the server may use of the library, besides the public names of `ir_parser` itself.

Each module gathers the names for one topic. A file of the library can therefore move without a change to the
server. These modules are not public.
"""
