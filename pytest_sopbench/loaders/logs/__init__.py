"""Production logs.

A container turns a record of a file into ``LogEntry``s, ``bodies`` reads what they hold through the
dialects, ``grouping`` finds the entries of each conversation, ``conversation`` puts them in order, and
``audit`` judges the result.
"""
